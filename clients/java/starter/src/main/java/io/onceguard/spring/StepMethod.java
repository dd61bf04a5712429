package io.onceguard.spring;

import io.onceguard.Decision;
import io.onceguard.Step;
import java.lang.reflect.Method;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.context.ApplicationContext;
import org.springframework.util.Assert;

/** A method with {@link Once} that is a step of the call that it is called from. */
final class StepMethod extends OnceMethod {
    StepMethod(Once once, Method method, Class<?> beanClass, ApplicationContext context) {
        super(once, method, beanClass, context);
        boolean hasTerms = !Stream.of(once.group(), once.fingerprint(), once.lease(), once.window(), once.holdFor(),
            once.waitFor()).allMatch(String::isEmpty) || once.formerGroups().length + once.labels().length > 0;
        Assert.state(!hasTerms, "a step takes its group, fingerprint, labels and times from its call");
        Assert.state(!once.steps() && !once.overlap(), "a step cannot have steps or a schedule");
    }

    @Override
    Supplier<Decision> prepare(Object[] arguments) {
        String name = key == null ? once.step() : once.step() + ":" + key.evaluate(valuesOf(arguments));
        return () -> DynamicTransactions.outside(() -> stepNamed(name).claimForFramework(storedType.type(), table));
    }

    private Step stepNamed(String name) {
        Step step = Step.named(name).holdOn(error -> isAny(once.holdOn(), error));
        if (once.releaseOn().length > 0) {
            step = step.releaseOn(error -> isAny(once.releaseOn(), error));
        }
        return once.onUnknown() == Once.OnUnknown.RETRY ? step.retryUnknown() : asker == null ? step : step.ask(asker);
    }
}
