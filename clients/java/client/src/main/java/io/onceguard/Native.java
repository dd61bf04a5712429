package io.onceguard;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** The functions of {@code <onceguard/onceguard.h>}, which describes them. Stores and queues are addresses. */
final class Native {
    record Answer(long tag, int status, byte[] json, String owner, long retryAfterMillis) {
    }

    static final int LEASE_LOST = 1;
    static final int LOG = 2;

    private static final String ENGINE = "libonceguard.so";
    private static final String BINDING = "libonceguard_jni.so";
    private static final String USE_THE_SERVICE =
        " You can run the claims service (onceguard serve --claims), and give its URL instead of a store.";
    private static boolean isLoaded;

    private Native() {
    }

    /**
     * The JVM lets only one class loader load a file, so each unpacks a binding of its own. The dynamic linker knows
     * the engine by its name and keeps the first copy, so there is never a second SQLite on the same files.
     */
    static synchronized void load() {
        if (isLoaded) {
            return;
        }
        String platform = System.getProperty("os.name").toLowerCase(Locale.ROOT) + "-" + System.getProperty("os.arch");
        String resources = "native/" + platform + "/";
        if (Native.class.getResource(resources + BINDING) == null) {
            throw new StoreOpenException("This onceguard jar has no native library for " + platform
                + ", so it cannot open a store." + USE_THE_SERVICE, null);
        }
        try {
            unpackAndLoad(resources);
        } catch (IOException | UnsatisfiedLinkError error) {
            throw new StoreOpenException("onceguard's native library cannot be loaded: " + error + ". It needs glibc "
                + "2.28 or later, and a java.io.tmpdir that can be written and is not noexec." + USE_THE_SERVICE,
                error);
        }
        bind();
        isLoaded = true;
    }

    private static void unpackAndLoad(String resources) throws IOException {
        Path folder = Files.createTempDirectory("onceguard").toAbsolutePath();
        try {
            for (String name : List.of(ENGINE, BINDING)) {
                try (InputStream bytes = Native.class.getResourceAsStream(resources + name)) {
                    Files.copy(bytes, folder.resolve(name));
                }
            }
            System.load(folder.resolve(BINDING).toString());
        } finally {
            // A loaded library needs no file, so even a killed process leaves nothing behind.
            for (Path path : List.of(folder.resolve(ENGINE), folder.resolve(BINDING), folder)) {
                Files.deleteIfExists(path);
            }
        }
    }

    /** The binding calls this. */
    private static Answer answer(long tag, int status, byte[] json, String owner, long retryAfterMillis) {
        return new Answer(tag, status, json, owner, retryAfterMillis);
    }

    private static native void bind();

    /** Puts the store in {@code store[0]} and returns null, or returns why it cannot. */
    static native Answer open(byte[] url, byte[] options, long[] store);

    static native void watch(long store, long queue);

    static native boolean flush(long store, long timeoutMillis);

    static native void close(long store);

    static native Answer check(long store, long windowMillis);

    static native Answer claim(long store, byte[] request, long queue, long tag);

    static native Answer end(long store, byte[] id, byte[] owner, int ending, byte[] result, long queue, long tag);

    static native Answer resolve(long store, byte[] id, byte[] finding, long queue, long tag);

    static native long leaseLeft(long store, byte[] owner);

    static native long newQueue();

    /** Waits for the next answer. Returns null once the queue is stopped and empty. */
    static native Answer next(long store, long queue);

    static native void stopQueue(long queue);

    static native void freeQueue(long queue);
}
