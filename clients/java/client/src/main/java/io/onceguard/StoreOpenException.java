package io.onceguard;

/** The store cannot be opened in this process, or cannot be used as it is set up. The message says what to change. */
public class StoreOpenException extends OnceguardException {
    private static final long serialVersionUID = 1;

    public StoreOpenException(String message, Throwable cause) {
        super(message, cause);
    }
}
