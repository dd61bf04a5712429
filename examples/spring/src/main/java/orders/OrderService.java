package orders;

import io.onceguard.Attempt;
import io.onceguard.spring.Once;
import io.onceguard.spring.Once.OnUnknown;
import java.time.Instant;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
public class OrderService {
    public record Payment(String no, int cents) {
    }

    public record Receipt(long id, Instant paidAt) {
    }

    private final JdbcTemplate jdbc;

    public OrderService(JdbcTemplate jdbc) {
        this.jdbc = jdbc;
    }

    @Transactional
    public long place(OrderController.OrderForm form) {
        return insert("orders (sku, quantity)", form.sku(), form.quantity());
    }

    // Whoever sends this number gets the receipt. Once the shop has users, put their id in the key.
    @Once(group = "payments", key = "#payment.no", fingerprint = "#payment", waitFor = "30s", onUnknown = OnUnknown.ASK)
    @Transactional
    public Receipt pay(Payment payment) {
        return new Receipt(insert("payments (no, cents)", payment.no(), payment.cents()), Instant.now());
    }

    @Once(group = "report")
    @Scheduled(cron = "${orders.report-cron}", zone = "Asia/Shanghai")
    public void report() {
        jdbc.update("INSERT INTO reports SELECT ?, count(*) FROM orders", Attempt.current().recordId());
    }

    private long insert(String table, String text, int number) {
        return jdbc.queryForObject("INSERT INTO " + table + " VALUES (?, ?) RETURNING id", Long.class, text, number);
    }
}
