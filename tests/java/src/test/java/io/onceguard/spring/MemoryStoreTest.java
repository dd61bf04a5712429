package io.onceguard.spring;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;

/** A test as a user writes it, with no program or server. */
@SpringBootTest(properties = "onceguard.store=memory")
class MemoryStoreTest {
    @SpringBootConfiguration
    @ImportAutoConfiguration(OnceguardAutoConfiguration.class)
    static class Billing {
        private final AtomicInteger runs = new AtomicInteger();

        @Once(group = "billing", key = "#order")
        public int bill(String order) {
            return runs.incrementAndGet();
        }
    }

    @Test
    void workRunsOnce(@Autowired Billing billing) {
        assertEquals(1, billing.bill("A-1"));
        assertEquals(1, billing.bill("A-1"));
    }
}
