package io.onceguard.spring;

import io.onceguard.Asker;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs a bean's method once per key. Later calls get its result, or a {@link io.onceguard.RefusedException}.
 * Durations are written as in application.yml, and may be placeholders.
 */
@Documented
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
public @interface Once {
    /** SpEL over the parameters, such as {@code #order.no}. A scheduled method needs none: its time is its key. */
    String key() default "";

    /** Required, except for a step. Keys are remembered under this name, so it must not change when the code does. */
    String group() default "";

    /** The names that the group had before. Their keys still stop their duplicates. */
    String[] formerGroups() default {};

    /** SpEL, such as {@code #order}. The same key with another value is refused. */
    String fingerprint() default "";

    /** Each is a name and SpEL, such as {@code order=#order.no}. */
    String[] labels() default {};

    String lease() default "";

    String window() default "";

    String holdFor() default "";

    /** How long a duplicate waits for the first call's result. */
    String waitFor() default "";

    OnUnknown onUnknown() default OnUnknown.HOLD;

    /** The class of a bean that says what happened after an unknown outcome, in place of {@link #onUnknown}. */
    Class<? extends Asker> askBy() default Asker.class;

    /**
     * Says that every effect of the method is inside a step. After a crash or an exception, the next call runs it
     * again, and the steps that are done return their results.
     */
    boolean steps() default false;

    /**
     * Makes the method a step, under this name, of the call with {@link #steps} that it is called from. It takes that
     * call's group, fingerprint, labels and times. A {@link #key} is added to the name, for a step in a loop.
     */
    String step() default "";

    /** Exceptions, beside {@link io.onceguard.NoEffect}, that prove that the work had no effect, and free the key. */
    Class<? extends Throwable>[] releaseOn() default {};

    /** Exceptions that hold the key though they would free it, such as a subclass of one in {@link #releaseOn}. */
    Class<? extends Throwable>[] holdOn() default {};

    /** Lets a scheduled method start while its earlier run goes on, on any host. */
    boolean overlap() default false;

    /** What a call does when an earlier one may have done the work. */
    enum OnUnknown {
        /** It is refused until someone resolves the key. */
        HOLD,
        /** It runs the work again. */
        RETRY,
        /** It looks in the table onceguard_attempts, where the method's transaction records each attempt. */
        ASK
    }
}
