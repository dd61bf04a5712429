package io.onceguard;

/** Finds out what became of an attempt with an unknown outcome, as by asking the payment provider. */
@FunctionalInterface
public interface Asker {
    /** It runs on the thread of the call that met the held key. An exception leaves the key held. */
    Finding ask(Question question) throws Exception;
}
