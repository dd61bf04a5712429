package hosts;

import io.onceguard.Onceguard;
import io.onceguard.spring.Once;
import io.onceguard.spring.RepeatSubmit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;
import java.util.UUID;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** The application of tests/e2e/clients/java_hosts.py. Its work adds a line to the file {@code runs}. */
@SpringBootApplication
@RestController
public class Shop {
    public record R(int code, String msg) {
    }

    @RestController
    @ConditionalOnProperty("shop.payments")
    public static class Payments {
        @Once(group = "payments", key = "#no", waitFor = "60s", labels = "order=#no")
        @PostMapping("/pay/{no}")
        public R pay(@PathVariable String no) throws IOException, InterruptedException {
            R receipt = run(no);
            while (no.equals("slow") && !Files.exists(Path.of("go"))) {
                Thread.sleep(20);
            }
            if (no.equals("lost")) {
                throw new IOException("no answer");
            }
            return receipt;
        }
    }

    private final String start = UUID.randomUUID().toString();

    public static void main(String[] arguments) {
        SpringApplication.run(Shop.class, arguments);
    }

    @RepeatSubmit(interval = 60_000)
    @PostMapping("/submit/{no}")
    public R submit(@PathVariable String no) throws IOException {
        return run(no);
    }

    @GetMapping("/about")
    public Map<String, String> about() {
        return Map.of("start", start, "thread", Thread.currentThread().toString(),
            "loader", Onceguard.class.getClassLoader().toString());
    }

    private static R run(String no) throws IOException {
        Files.writeString(Path.of("runs"), no + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        return new R(200, UUID.randomUUID().toString());
    }
}
