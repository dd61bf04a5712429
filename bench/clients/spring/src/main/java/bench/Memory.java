package bench;

import io.onceguard.Codec;
import io.onceguard.Guard;
import io.onceguard.Onceguard;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/**
 * Prints how much resident memory a store adds, after calls on several threads. Run it with a heap that is resident
 * from the start and without the optimising compiler, since both would grow with any code that runs.
 */
final class Memory {
    private static final int THREADS = 16;

    private Memory() {
    }

    static void measure(String store, int calls) throws IOException, InterruptedException {
        // A Spring application has loaded Jackson anyway.
        Codec codec = Codec.standard();
        codec.decode(codec.encode(new Calls.Order(1, "tea")), Calls.Order.class);
        double before = residentMegabytes();
        try (Onceguard client = Onceguard.builder().store(store).codec(codec).build()) {
            Guard guard = client.guard("memory-" + UUID.randomUUID());
            List<Thread> threads = new ArrayList<>();
            for (int number = 0; number < THREADS; number++) {
                int first = number;
                threads.add(new Thread(() -> {
                    for (int no = first; no < calls; no += THREADS) {
                        guard.run("order-" + no, Calls.Order.class, attempt -> new Calls.Order(1, "tea"));
                    }
                }));
            }
            threads.forEach(Thread::start);
            for (Thread thread : threads) {
                thread.join();
            }
            System.out.printf("%.1f MB more resident memory%n", residentMegabytes() - before);
        }
    }

    private static double residentMegabytes() throws IOException {
        String line = Files.readAllLines(Path.of("/proc/self/status")).stream()
            .filter(field -> field.startsWith("VmRSS:")).findFirst().orElseThrow();
        return Long.parseLong(line.replaceAll("\\D", "")) * 1024 / 1e6;
    }
}
