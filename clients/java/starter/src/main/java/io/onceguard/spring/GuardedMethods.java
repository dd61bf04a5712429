package io.onceguard.spring;

import io.onceguard.Attempt;
import io.onceguard.Decision;
import io.onceguard.Done;
import io.onceguard.RefusedException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.springframework.aop.Advisor;
import org.springframework.aop.Pointcut;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.ComposablePointcut;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.beans.factory.config.SmartInstantiationAwareBeanPostProcessor;
import org.springframework.context.ApplicationContext;
import org.springframework.core.MethodClassKey;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Reads each bean's annotations when the bean is made, so that a mistake stops the start, and guards their calls. */
final class GuardedMethods implements SmartInstantiationAwareBeanPostProcessor {
    static final Pointcut POINTCUT = new ComposablePointcut(new AnnotationMatchingPointcut(null, Once.class, true))
        .union(new AnnotationMatchingPointcut(null, RepeatSubmit.class, true));
    static final Advisor INNER = advisor(GuardedCall::runInside, Ordered.LOWEST_PRECEDENCE);

    private final ApplicationContext context;
    private final Map<MethodClassKey, GuardedMethod> methods = new ConcurrentHashMap<>();

    GuardedMethods(ApplicationContext context) {
        this.context = context;
    }

    static Advisor advisor(MethodInterceptor interceptor, int order) {
        DefaultPointcutAdvisor advisor = new DefaultPointcutAdvisor(POINTCUT, interceptor);
        advisor.setOrder(order);
        return advisor;
    }

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (Present.COMMIT_LISTENERS) {
            SpringTransactions.Commits.listenTo(bean);
        }
        Class<?> beanClass = ClassUtils.getUserClass(AopProxyUtils.ultimateTargetClass(bean));
        if (AnnotationUtils.isCandidateClass(beanClass, List.of(Once.class, RepeatSubmit.class))) {
            ReflectionUtils.doWithMethods(beanClass, method -> find(method, beanClass),
                method -> !method.isBridge() && POINTCUT.getMethodMatcher().matches(method, beanClass));
        }
        return bean;
    }

    /** Validation and aspects that refuse a call must count as before the work, so the inner advice goes last. */
    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof Advised proxy && !proxy.isFrozen() && proxy.removeAdvisor(INNER)) {
            proxy.addAdvisor(INNER);
        }
        return bean;
    }

    /** A bean in a circle of dependencies gets its proxy here instead. */
    @Override
    public Object getEarlyBeanReference(Object bean, String name) {
        return postProcessAfterInitialization(bean, name);
    }

    Object intercept(MethodInvocation invocation) throws Throwable {
        GuardedMethod method = find(invocation.getMethod(), ClassUtils.getUserClass(invocation.getThis()));
        Delivery delivery = Delivery.current();
        try {
            return method.isListener && delivery.isFromBroker() ? listen(method, invocation, delivery)
                : call(method, invocation, delivery);
        } catch (Throwable error) {
            delivery.noteFailure(error);
            throw error;
        }
    }

    /** The container must learn how the work ended, so a listener is waited for even if it would end later. */
    private Object listen(GuardedMethod method, MethodInvocation invocation, Delivery delivery) throws Throwable {
        if (delivery.askForOneAtATime()) {
            return null;
        }
        Object result = call(method, invocation, delivery);
        try {
            if (method.shape == Shape.FUTURE && result != null) {
                ((CompletionStage<?>) result).toCompletableFuture().join();
            }
        } catch (CompletionException error) {
            throw GuardedCall.unwrap(error);
        }
        // The container acknowledges for the other shapes.
        if (method.shape == Shape.VALUE) {
            delivery.noteListenerReturned();
        }
        return method.shape.isReactive() ? ReactiveCall.await(result) : result;
    }

    private Object call(GuardedMethod method, MethodInvocation invocation, Delivery delivery) throws Throwable {
        if (method.shape.isReactive()) {
            return ReactiveCall.guard(method, (ProxyMethodInvocation) invocation, delivery);
        }
        Decision decision;
        try {
            decision = method.prepare(invocation.getArguments()).get();
            if (!(decision instanceof Attempt)) {
                Object result = decision instanceof Done done ? method.replay(done) : null;
                return method.shape == Shape.FUTURE ? CompletableFuture.completedFuture(result) : result;
            }
        } catch (RefusedException refusal) {
            if (method.shape == Shape.FUTURE) {
                return CompletableFuture.failedFuture(refusal);
            }
            throw refusal;
        }
        return new GuardedCall(method, (Attempt) decision).run(invocation);
    }

    private GuardedMethod find(Method method, Class<?> beanClass) {
        MethodClassKey key = new MethodClassKey(method, beanClass);
        // Not computeIfAbsent: reading a method may create other beans, which come back here.
        if (!methods.containsKey(key)) {
            methods.putIfAbsent(key, read(AopUtils.getMostSpecificMethod(method, beanClass), beanClass));
        }
        return methods.get(key);
    }

    private GuardedMethod read(Method method, Class<?> beanClass) {
        Once once = AnnotatedElementUtils.findMergedAnnotation(method, Once.class);
        RepeatSubmit repeatSubmit = AnnotatedElementUtils.findMergedAnnotation(method, RepeatSubmit.class);
        try {
            Assert.state(once == null || repeatSubmit == null, "use either @Once or @RepeatSubmit");
            if (once == null) {
                return new RepeatSubmitMethod(repeatSubmit, method, beanClass, context);
            }
            return once.step().isEmpty() ? new CallMethod(once, method, beanClass, context)
                : new StepMethod(once, method, beanClass, context);
        } catch (RuntimeException error) {
            String name = ClassUtils.getQualifiedMethodName(method, beanClass);
            throw new IllegalStateException("cannot guard " + name + ": " + error.getMessage(), error);
        }
    }
}
