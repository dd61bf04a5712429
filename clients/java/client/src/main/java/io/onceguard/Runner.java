package io.onceguard;

/** Runs granted work and ends its attempt. A framework has its own, which knows its transactions and errors. */
@FunctionalInterface
public interface Runner {
    /** Ends the attempt as the work returns or throws. */
    Runner PLAIN = (attempt, work) -> {
        try {
            attempt.call(work).run();
        } catch (Throwable error) {
            attempt.fail(error);
            throw error;
        }
    };

    /**
     * It must throw what the work throws.
     *
     * @param work returns the action that ends the attempt as done
     */
    void run(Attempt attempt, Work<Runnable, Throwable> work) throws Throwable;
}
