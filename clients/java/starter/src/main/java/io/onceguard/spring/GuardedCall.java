package io.onceguard.spring;

import io.onceguard.Attempt;
import io.onceguard.Work;
import io.onceguard.spring.WorkEnd.Fate;
import io.onceguard.spring.WorkEnd.Response;
import java.lang.System.Logger.Level;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInvocation;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/**
 * One granted call. It passes the proxy's chain in two places: outside the transaction, to end after the commit, and
 * next to the method, to see whether that began and how it ended.
 */
final class GuardedCall {
    /** A future or a publisher may complete on an event loop, which must not wait for the service. */
    static final Executor ENDINGS = Executors.newCachedThreadPool(daemons("onceguard-end-"));

    private static final String ATTRIBUTE = GuardedCall.class.getName();
    private static final ThreadLocal<GuardedCall> RUNNING = new ThreadLocal<>();

    final GuardedMethod method;
    final Attempt attempt;
    private final BiConsumer<Attempt, WorkEnd> settlement;
    private final GuardedCall enclosing = RUNNING.get();
    private volatile boolean hasBegun;
    private volatile boolean hasReturned;
    private volatile boolean hasCommitted;
    private volatile Object returned;
    private volatile Throwable thrown;
    private volatile CompletionStage<?> pending;
    private volatile Supplier<Response> response = () -> Response.UNTOUCHED;
    private volatile CompletableFuture<Fate> transaction = CompletableFuture.completedFuture(Fate.NONE);

    GuardedCall(GuardedMethod method, Attempt attempt) {
        this(method, attempt, method::settle);
    }

    GuardedCall(GuardedMethod method, Attempt attempt, BiConsumer<Attempt, WorkEnd> settlement) {
        this.method = method;
        this.attempt = attempt;
        this.settlement = settlement;
    }

    static CustomizableThreadFactory daemons(String prefix) {
        CustomizableThreadFactory threads = new CustomizableThreadFactory(prefix);
        threads.setDaemon(true);
        return threads;
    }

    /** Says that the work on this thread commits a transaction. */
    static void noteCommit() {
        for (GuardedCall call = RUNNING.get(); call != null; call = call.enclosing) {
            call.hasCommitted = true;
        }
    }

    static Throwable unwrap(Throwable error) {
        return error instanceof CompletionException && error.getCause() != null ? error.getCause() : error;
    }

    /** For a method that returns a value or a future. */
    Object run(MethodInvocation invocation) throws Throwable {
        Object result;
        try {
            result = proceed(invocation);
        } catch (Throwable error) {
            if (pending == null) {
                end(null, error);
            } else {
                pending.whenCompleteAsync((value, failure) -> end(null, error), ENDINGS);
            }
            throw error;
        }
        if (method.shape == Shape.VALUE || result == null) {
            end(result, null);
            return result;
        }
        // Not a dependent stage: if the caller cancelled that, its action would never run.
        CompletableFuture<Object> ended = new CompletableFuture<>();
        Delivery delivery = Delivery.current();
        ((CompletionStage<?>) result).whenCompleteAsync((value, failure) -> {
            end(value, unwrap(failure));
            if (failure == null) {
                ended.complete(value);
            } else {
                delivery.noteFailure(unwrap(failure));
                ended.completeExceptionally(unwrap(failure));
            }
        }, ENDINGS);
        return ended;
    }

    /** For a step that the method gives as a lambda. It has no proxy, but ends by the method's rules. */
    void runLambda(Work<?, Throwable> work) throws Throwable {
        begin(null);
        try {
            returned(asRunning(work));
        } catch (Throwable error) {
            threw(error);
            end(null, error);
            throw error;
        }
        end(returned, null);
    }

    /** Goes down the rest of the chain. */
    Object proceed(MethodInvocation invocation) throws Throwable {
        ((ProxyMethodInvocation) invocation).setUserAttribute(ATTRIBUTE, this);
        return attempt.call(current -> invocation.proceed());
    }

    static Object runInside(MethodInvocation invocation) throws Throwable {
        GuardedCall call = (GuardedCall) ((ProxyMethodInvocation) invocation).getUserAttribute(ATTRIBUTE);
        // Advice that retries comes here more than once, and only the first time has nothing begun.
        if (call.hasBegun) {
            call.attempt.check();
        } else {
            call.attempt.confirm();
        }
        try (AttemptRow row = call.method.table() == null ? null : AttemptRow.open(call.method.table())) {
            return call.runMethod(invocation, row);
        }
    }

    private Object runMethod(MethodInvocation invocation, AttemptRow row) throws Throwable {
        begin(method.responseAt < 0 ? null : invocation.getArguments()[method.responseAt]);
        Object result;
        try {
            result = asRunning(current -> invocation.proceed());
        } catch (Throwable error) {
            threw(error);
            if (row != null) {
                row.writeAfter(error, attempt);
            }
            throw error;
        }
        if (result == null || method.shape == Shape.VALUE) {
            if (row != null) {
                StoredType type = method.storedType;
                row.write(attempt, type.store(result), method.answersDirectly(response.get()) ? null : type.type());
            }
            returned(result);
            return result;
        }
        if (method.shape.isReactive()) {
            return ReactiveCall.observe(this, result);
        }
        pending = ((CompletionStage<?>) result).whenComplete((value, error) -> {
            if (error == null) {
                returned(value);
            } else {
                threw(unwrap(error));
            }
        });
        return pending;
    }

    private Object asRunning(Work<?, Throwable> work) throws Throwable {
        GuardedCall outer = RUNNING.get();
        RUNNING.set(this);
        try {
            return attempt.call(work);
        } finally {
            RUNNING.set(outer);
        }
    }

    /** The HTTP response may be null. */
    private void begin(Object httpResponse) {
        if (!hasBegun && httpResponse != null) {
            response = WebAnswers.watch(httpResponse);
        }
        hasCommitted |= transaction.getNow(Fate.NONE) == Fate.COMMITTED
            || transaction.getNow(Fate.NONE) == Fate.UNKNOWN;
        transaction = SpringTransactions.watch();
        alsoIn(DynamicTransactions.watch(() -> thrown));
        hasBegun = true;
        hasReturned = false;
        thrown = null;
        Delivery.noteWork();
    }

    void alsoIn(CompletableFuture<Fate> other) {
        transaction = transaction.thenCombine(other, Fate::and);
    }

    void returned(Object value) {
        returned = value;
        hasReturned = true;
    }

    void threw(Throwable error) {
        thrown = error;
    }

    /** Takes what the caller is about to get. Advice or the commit may have changed what the method gave. */
    void end(Object result, Throwable error) {
        if (!hasBegun) {
            attempt.notStarted();
            return;
        }
        holdingOnError(() -> {
            Throwable failure = hasReturned ? null : failureOf(error);
            if (failure != null && method.isFreedBy(failure, attempt)) {
                attempt.fail(failure, false);
                return;
            }
            Object value = error == null ? result : returned;
            Response answered = response.get();
            Executor executor = method.shape == Shape.VALUE || transaction.isDone() ? Runnable::run : ENDINGS;
            transaction.thenAcceptAsync(fate -> holdingOnError(() -> settlement.accept(attempt,
                new WorkEnd(value, failure, fate, hasCommitted || fate == Fate.COMMITTED, answered))), executor);
        });
    }

    private Throwable failureOf(Throwable error) {
        if (thrown != null && (error == null || method.isFreedBy(thrown, attempt))) {
            return thrown;
        }
        return error == null ? new CancellationException("the work was left before it ended") : error;
    }

    /** The application's own judge may throw, and the attempt must end all the same. */
    private void holdingOnError(Runnable ending) {
        try {
            ending.run();
        } catch (RuntimeException error) {
            System.getLogger("io.onceguard").log(Level.ERROR, "ending not judged", error);
            attempt.fail(error, true);
        }
    }
}
