package io.onceguard.spring;

import io.onceguard.Asker;
import io.onceguard.Attempt;
import io.onceguard.AttemptTable;
import io.onceguard.Done;
import io.onceguard.Finding;
import io.onceguard.RefusedException;
import io.onceguard.Work;
import io.onceguard.spring.WorkEnd.Fate;
import java.lang.reflect.Method;
import java.util.Arrays;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.context.ApplicationContext;
import org.springframework.context.expression.MethodBasedEvaluationContext;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.ParameterNameDiscoverer;
import org.springframework.expression.EvaluationContext;
import org.springframework.util.Assert;

/** How a method with {@link Once} ends and is replayed, whether it is a call or a step. */
abstract class OnceMethod extends GuardedMethod {
    private static final ParameterNameDiscoverer PARAMETER_NAMES = new DefaultParameterNameDiscoverer();

    final Once once;
    /** Each of these is null unless the annotation asks for it. */
    final KeyExpression key;
    final AttemptTable table;
    final Asker asker;

    OnceMethod(Once once, Method method, Class<?> beanClass, ApplicationContext context) {
        super(method, beanClass, context);
        this.once = once;
        key = once.key().isBlank() ? null : new KeyExpression(once.key(), method.getName());
        asker = once.askBy() == Asker.class ? null : askerOf(once.askBy());
        Assert.state(asker == null || once.onUnknown() == Once.OnUnknown.HOLD, "use either askBy or onUnknown");
        boolean asks = once.onUnknown() == Once.OnUnknown.ASK;
        Assert.state(!asks || shape == Shape.VALUE, "ASK needs work that ends as its method returns");
        table = asks ? context.getBean(AttemptTable.class) : null;
    }

    EvaluationContext valuesOf(Object[] arguments) {
        return new MethodBasedEvaluationContext(null, method, arguments, PARAMETER_NAMES);
    }

    @Override
    Object replay(Done done) {
        try {
            // What a void method wrote to its response is not kept, which only a type with values can tell.
            return responseAt >= 0 && storedType.isVoid() ? done.result(Object.class) : storedType.restore(done);
        } catch (RefusedException notKept) {
            // A message that is done needs only its acknowledgement.
            if (isListener && !method.getReturnType().isPrimitive()) {
                return null;
            }
            throw notKept;
        }
    }

    @Override
    boolean isFreedBy(Throwable error, Attempt attempt) {
        return attempt.isFreedBy(error);
    }

    @Override
    void settle(Attempt attempt, WorkEnd end) {
        if (hasFailed(attempt, end)) {
            return;
        }
        if (answersDirectly(end.response())) {
            attempt.completeWithoutResult("the method wrote to the HTTP response itself");
        } else {
            attempt.complete(storedType.store(end.result()), storedType.type());
        }
    }

    /** The {@link io.onceguard.Runner} for the steps that the method gives as lambdas. */
    void runStep(Attempt step, Work<Runnable, Throwable> work) throws Throwable {
        new GuardedCall(this, step, (attempt, end) -> {
            if (!hasFailed(attempt, end)) {
                ((Runnable) end.result()).run();
            }
        }).runLambda(work);
    }

    @Override
    AttemptTable table() {
        return table;
    }

    /** Ends the attempt unless its work is done. */
    private boolean hasFailed(Attempt attempt, WorkEnd end) {
        boolean mayHaveCommitted = end.hasCommitted() || end.transaction() == Fate.UNKNOWN;
        // Under ASK the transaction is the work's whole effect, so a rollback is what the table would say.
        boolean isUndone = table != null && end.transaction() == Fate.ROLLED_BACK;
        boolean hadNoEffect = !mayHaveCommitted && (isUndone || statusOf(end, attempt) / 100 == 4);
        // A call with steps is taken up again after a 4xx, even if a step has committed. A lambda has no status.
        if (!hadNoEffect && end.stands() && !(once.steps() && end.returnedStatus() / 100 == 4)) {
            return false;
        }
        attempt.fail(end.error(), !hadNoEffect);
        return true;
    }

    /** The bean is fetched late, since it may be the one that is being made. */
    private Asker askerOf(Class<? extends Asker> type) {
        Assert.state(BeanFactoryUtils.beanNamesForTypeIncludingAncestors(context, type, true, false).length > 0,
            () -> "askBy names " + type.getName() + ", which is no bean");
        return question -> {
            Finding finding = context.getBean(type).ask(question);
            return new Finding(finding.effect(), storedType.store(finding.result()));
        };
    }

    private int statusOf(WorkEnd end, Attempt attempt) {
        Throwable error = end.error();
        if (error == null) {
            return end.returnedStatus();
        }
        return Present.WEB && !attempt.isFromInnerCall(error) && !attempt.isHeldBy(error)
            ? WebAnswers.statusOf(error) : 0;
    }

    static boolean isAny(Class<?>[] types, Throwable error) {
        return Arrays.stream(types).anyMatch(type -> type.isInstance(error));
    }
}
