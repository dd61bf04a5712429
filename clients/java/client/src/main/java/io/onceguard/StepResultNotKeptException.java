package io.onceguard;

/**
 * A step is done, but its result cannot be replayed. This is no {@link RefusedException}, whose RESULT_NOT_KEPT would
 * tell the caller that the whole call is done.
 */
public class StepResultNotKeptException extends OnceguardException {
    private static final long serialVersionUID = 1;

    StepResultNotKeptException(String message, Throwable cause) {
        super(message, cause);
    }
}
