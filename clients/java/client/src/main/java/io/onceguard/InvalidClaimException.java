package io.onceguard;

/** The claim's key, labels or terms are not valid. The same claim will never be granted. */
public class InvalidClaimException extends OnceguardException {
    private static final long serialVersionUID = 1;

    InvalidClaimException(String message) {
        super(message, null);
    }
}
