package io.onceguard.spring;

import io.onceguard.Attempt;
import io.onceguard.AttemptTable;
import io.onceguard.Decision;
import io.onceguard.Done;
import io.onceguard.Guard;
import io.onceguard.Onceguard;
import io.onceguard.StoreOpenException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.context.ApplicationContext;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.util.Assert;

/** What an annotation says about one method. It is made at start-up, and refuses what could not be guarded. */
abstract class GuardedMethod {
    final Method method;
    final ApplicationContext context;
    final OnceguardProperties properties;
    final Shape shape;
    final StoredType storedType;
    final boolean isListener;
    /** Which parameter is the HTTP response, or -1. */
    final int responseAt;

    GuardedMethod(Method method, Class<?> beanClass, ApplicationContext context) {
        Assert.state((method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL)) == 0,
            "a proxy cannot intercept a private, static or final method");
        this.method = method;
        this.context = context;
        properties = context.getBean(OnceguardProperties.class);
        ResolvableType returned = ResolvableType.forMethodReturnType(method, beanClass);
        shape = Shape.of(method, returned);
        storedType = new StoredType(shape.resultOf(returned));
        responseAt = IntStream.range(0, method.getParameterCount())
            .filter(at -> Present.WEB && WebAnswers.isResponse(method.getParameterTypes()[at])).findFirst().orElse(-1);
        MergedAnnotations annotations = MergedAnnotations.from(method, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY);
        isListener = Stream.of("org.springframework.kafka.annotation.Kafka",
                "org.springframework.amqp.rabbit.annotation.Rabbit")
            .anyMatch(name -> annotations.isPresent(name + "Listener") || annotations.isPresent(name + "Handler"));
    }

    /** The method's class, name and parameter types. Stored keys depend on it, so it must never change. */
    String signature(Class<?> beanClass) {
        String name = beanClass.getName() + "." + method.getName() + Arrays.stream(method.getParameterTypes())
            .map(Class::getSimpleName).collect(Collectors.joining(",", "(", ")"));
        return name.length() > 200 ? name.substring(0, 100) + Release01.digest(name) : name;
    }

    /** With the settings that every method shares. */
    Guard guardFor(String group) {
        Guard guard = context.getBean(Onceguard.class).guard(group);
        return properties.lease() == null ? guard : guard.lease(properties.lease());
    }

    /** A store that would refuse every call stops the start instead. */
    static void requireFitStore(Guard guard) {
        try {
            guard.requireFitStore();
        } catch (StoreOpenException unfit) {
            throw new StoreOpenException(unfit.getMessage() + (unfit.getMessage().contains("may_forget")
                ? ", as in `onceguard.store: redis?may_forget=true`. Or keep the records in your database, with "
                    + "`onceguard.store: datasource`" : ""), null);
        }
    }

    /**
     * Reads the call on the caller's thread. What it returns makes the claim, on any thread, and gives null for a call
     * that is to be skipped in silence.
     */
    abstract Supplier<Decision> prepare(Object[] arguments);

    /** What a duplicate returns. */
    abstract Object replay(Done done);

    /** Whether the error frees the key, whatever becomes of the transaction. */
    abstract boolean isFreedBy(Throwable error, Attempt attempt);

    /** Ends an attempt whose method began, and was not freed by its error. */
    abstract void settle(Attempt attempt, WorkEnd end);

    /** Whether the caller's answer is more than the method's result. A void method may have written a body unseen. */
    boolean answersDirectly(WorkEnd.Response response) {
        return response.isChanged() || responseAt >= 0 && storedType.isVoid();
    }

    /** Where the method's transaction records its attempt, or null. */
    AttemptTable table() {
        return null;
    }
}
