package io.onceguard.spring;

import io.onceguard.Attempt;
import io.onceguard.Decision;
import io.onceguard.Done;
import io.onceguard.Guard;
import io.onceguard.Key;
import io.onceguard.Outcome;
import io.onceguard.RefusedException;
import java.lang.reflect.Method;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Supplier;
import org.springframework.context.ApplicationContext;
import org.springframework.util.Assert;

final class RepeatSubmitMethod extends GuardedMethod {
    // Hosts of the former release may serve beside this one for a while.
    private static final Duration ROLLING_UPGRADE = Duration.ofMinutes(15);

    final boolean isInWebFlux;
    final String callerHeader;
    private final Guard guard;
    private final String message;
    private final ResultJudge judge;
    private final Optional<Supplier<String>> ownResolver;
    private final Instant formerKeysEnd;

    RepeatSubmitMethod(RepeatSubmit annotation, Method method, Class<?> beanClass, ApplicationContext context) {
        super(method, beanClass, context);
        Duration interval = Duration.ofMillis(annotation.timeUnit().toMillis(annotation.interval()));
        Assert.state(interval.toSeconds() >= 1, "the interval of @RepeatSubmit must be at least 1 second");
        isInWebFlux = Present.WEBFLUX && context.getBeanNamesForType(WebFluxRequests.class, false, false).length > 0;
        Assert.state(isInWebFlux ? shape.isReactive() : Present.SERVLET,
            "@RepeatSubmit needs Spring MVC, or under WebFlux a method that returns a Mono or a Flux");
        guard = guardFor(signature(beanClass)).window(interval).holdFor(interval);
        requireFitStore(guard);
        message = annotation.message();
        judge = context.getBeanProvider(ResultJudge.class).getIfAvailable(
            () -> ResultJudge.byCode(properties.envelopes(), properties.failureCodes(), properties.successCodes()));
        callerHeader = properties.callerHeader() != null ? properties.callerHeader()
            : context.getEnvironment().getProperty("sa-token.token-name", "Authorization");
        ownResolver = isInWebFlux ? Optional.empty() : ServletRequests.ownResolver(context);
        formerKeysEnd = Instant.now().plus(interval).plus(ROLLING_UPGRADE);
    }

    @Override
    Supplier<Decision> prepare(Object[] arguments) {
        return prepare(arguments, ServletRequests.current(callerHeader));
    }

    Supplier<Decision> prepare(Object[] arguments, Submission request) {
        Optional<String> resolved = ownResolver.map(Supplier::get);
        String caller = resolved.orElse(properties.callerHeader() == null ? request.byUser() : request.byToken());
        String key = Arguments.DIGESTS.of(Arrays.asList(caller, request.path(), arguments));
        String formerKey = isInWebFlux || Instant.now().isAfter(formerKeysEnd) ? key
            : Arguments.FORMER_DIGESTS.of(Arrays.asList(resolved.orElse(request.byToken()), request.path(), arguments));
        return () -> claim(key, formerKey, request.locale());
    }

    private Attempt claim(String key, String formerKey, Locale locale) {
        Decision decision;
        try {
            decision = guard.claim(Key.of(key));
            if (decision instanceof Attempt attempt && !formerKey.equals(key)) {
                decision = Release01.checkFormerKey(attempt, guard, formerKey);
            }
        } catch (RefusedException refusal) {
            throw refused(refusal.outcome(), refusal.recordId().orElse(null), refusal.getCause(), locale);
        }
        if (decision instanceof Done done) {
            throw refused(Outcome.REPLAYED, done.recordId(), null, locale);
        }
        return (Attempt) decision;
    }

    @Override
    Object replay(Done done) {
        throw new IllegalStateException("a duplicate is refused as it claims");
    }

    @Override
    boolean isFreedBy(Throwable error, Attempt attempt) {
        return true;
    }

    @Override
    void settle(Attempt attempt, WorkEnd end) {
        Object body = WebAnswers.bodyOf(end.result());
        if (end.stands() && end.returnedStatus() < 400 && (body == null || !judge.isFailure(body))) {
            // A duplicate is refused alike whether the key is running, done or held.
            attempt.completeWithoutWaiting();
        } else {
            attempt.fail(null, false);
        }
    }

    private RepeatSubmitException refused(Outcome outcome, String recordId, Throwable cause, Locale locale) {
        String text = outcome == Outcome.STORE_UNAVAILABLE ? Messages.of(outcome, context, locale)
            : Messages.ofRepeat(message, context, locale);
        return new RepeatSubmitException(outcome, text, recordId, cause);
    }
}
