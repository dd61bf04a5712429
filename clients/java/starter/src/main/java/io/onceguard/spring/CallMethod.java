package io.onceguard.spring;

import io.onceguard.Attempt;
import io.onceguard.Decision;
import io.onceguard.Fingerprints;
import io.onceguard.Guard;
import io.onceguard.Key;
import io.onceguard.Outcome;
import io.onceguard.RefusedException;
import java.lang.reflect.Method;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;
import org.springframework.beans.factory.config.EmbeddedValueResolver;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.context.ApplicationContext;
import org.springframework.expression.EvaluationContext;
import org.springframework.expression.Expression;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.util.Assert;

/** A method with {@link Once} that has a key of its own: from its arguments, or its scheduled time. */
final class CallMethod extends OnceMethod {
    // No scheduled time is named so.
    private static final Key RUNNING = Key.of("@running");

    private final Guard guard;
    private final Guard lock;
    private final Expression fingerprint;
    private final Map<String, Expression> labels = new HashMap<>();
    private final Schedule schedule;
    private final Duration leastWindow;
    private final Optional<Duration> leastHold;

    CallMethod(Once once, Method method, Class<?> beanClass, ApplicationContext context) {
        super(once, method, beanClass, context);
        String group = context.getEnvironment().resolveRequiredPlaceholders(once.group());
        Assert.state(!group.isEmpty(), () -> "@Once needs a group. To keep the keys that were stored without one, "
            + "write group = \"" + signature(beanClass) + "\"");
        schedule = key == null ? Schedule.of(method, this::resolve) : null;
        Assert.state(schedule != null || !once.overlap(), "overlap is for a scheduled method without a key");
        fingerprint = parse(once.fingerprint());
        for (String label : once.labels()) {
            String[] parts = label.split("=", 2);
            Assert.state(parts.length == 2 && !parts[1].isBlank(), "a label is written name=expression");
            labels.put(parts[0].strip(), parse(parts[1]));
        }
        Assert.state(!once.steps() || asker == null && once.onUnknown() == Once.OnUnknown.HOLD,
            "with steps, onUnknown and askBy go on each step");
        leastWindow = duration(once.window()).orElse(Duration.ZERO);
        leastHold = duration(once.holdFor());
        Guard terms = withTerms(guardFor(group));
        guard = once.steps() ? terms.steps(this::runStep) : asker == null ? terms : terms.ask(asker);
        // Its record only says that a run is alive. Whether work ran is for the scheduled time's record to say.
        lock = terms.retryUnknown().window(Duration.ofSeconds(1)).holdFor(Duration.ofSeconds(1))
            .waitFor(Duration.ZERO).uncounted();
        // A scheduled time is remembered for an hour at least.
        requireFitStore(schedule == null ? guard : guard.window(Duration.ofHours(1)));
    }

    @Override
    Supplier<Decision> prepare(Object[] arguments) {
        EvaluationContext values = valuesOf(arguments);
        Map<String, String> texts = new HashMap<>();
        labels.forEach((name, label) -> texts.put(name, String.valueOf(label.getValue(values))));
        Object content = fingerprint == null ? null : fingerprint.getValue(values);
        String digest = fingerprint == null ? null : Fingerprints.of(content);
        if (schedule != null) {
            return () -> claimTime(digest, texts, content);
        }
        Key named = new Key(key.evaluate(values), digest, texts);
        return () -> claim(guard, named, content);
    }

    private Decision claim(Guard terms, Key named, Object content) {
        try {
            return claim(terms, named);
        } catch (RefusedException refusal) {
            if (refusal.outcome() != Outcome.KEY_REUSED) {
                throw refusal;
            }
            return Release01.claimByFormerFingerprint(refusal, named, content,
                again -> claim(terms.uncounted(), again));
        }
    }

    private Decision claim(Guard terms, Key named) {
        return table == null ? terms.claim(named, storedType.type())
            : DynamicTransactions.outside(() -> terms.ask(table).claimForFramework(named));
    }

    private Guard outlasting(Schedule.Slot slot) {
        Guard terms = guard.window(Collections.max(List.of(leastWindow, slot.keepFor())));
        return leastHold.map(hold -> Collections.max(List.of(hold, slot.keepFor()))).map(terms::holdFor).orElse(terms);
    }

    private Decision claimTime(String digest, Map<String, String> texts, Object content) {
        Schedule.Slot slot = schedule.slotAt(Instant.now());
        try {
            Key time = new Key(Long.toString(slot.start().toEpochMilli()), digest, texts);
            Decision decision = claim(outlasting(slot), time, content);
            if (decision instanceof Attempt attempt && !once.overlap()) {
                lockFor(attempt);
            }
            return decision;
        } catch (RefusedException refusal) {
            // That another host has this time, or still runs an earlier one, is the usual case and no error.
            if (refusal.outcome() == Outcome.IN_FLIGHT && (storedType.isVoid() || shape.isReactive())) {
                return null;
            }
            throw refusal;
        }
    }

    private void lockFor(Attempt attempt) {
        try {
            // A lock is only ever released. If an operator has marked it as done, that lasts for a second.
            if (!(lock.claim(RUNNING) instanceof Attempt held)) {
                throw new RefusedException(Outcome.IN_FLIGHT, "An earlier run has just ended.", null, null, null);
            }
            attempt.onEnded(() -> held.fail(null, false));
        } catch (RuntimeException refusal) {
            attempt.notStarted();
            throw refusal;
        }
    }

    private Guard withTerms(Guard base) {
        Guard terms = once.onUnknown() == Once.OnUnknown.RETRY ? base.retryUnknown() : base;
        Optional<Duration> window = duration(once.window()).or(() -> Optional.ofNullable(properties.window()));
        terms = window.map(terms::window).orElse(terms);
        terms = duration(once.lease()).map(terms::lease).orElse(terms);
        terms = leastHold.map(terms::holdFor).orElse(terms);
        terms = duration(once.waitFor()).map(terms::waitFor).orElse(terms);
        terms = terms.releaseOn(error -> isAny(once.releaseOn(), error)).holdOn(error -> isAny(once.holdOn(), error));
        return terms.formerGroups(
            Arrays.stream(once.formerGroups()).map(context.getEnvironment()::resolveRequiredPlaceholders).toList());
    }

    /** Fills in ${...} and #{...}, as Spring does for a schedule. */
    private String resolve(String text) {
        ConfigurableBeanFactory beans = (ConfigurableBeanFactory) context.getAutowireCapableBeanFactory();
        String placed = context.getEnvironment().resolveRequiredPlaceholders(text);
        return Objects.requireNonNullElse(new EmbeddedValueResolver(beans).resolveStringValue(placed), "").strip();
    }

    private Optional<Duration> duration(String text) {
        return Optional.of(resolve(text)).filter(resolved -> !resolved.isEmpty()).map(DurationStyle::detectAndParse);
    }

    private static Expression parse(String text) {
        return text.isBlank() ? null : new SpelExpressionParser().parseExpression(text);
    }
}
