package io.onceguard.spring;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.fail;

import io.onceguard.Codec;
import io.onceguard.Fingerprints;
import io.onceguard.Key;
import io.onceguard.Onceguard;
import io.onceguard.Outcome;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.time.ZonedDateTime;
import java.util.Arrays;
import java.util.Date;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.springframework.http.ResponseEntity;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** What a release stored goes on stopping its retries. The golden values come from its own jars: never edit one. */
class StoredByReleaseTest {
    record Order(String no, BigDecimal total, ZonedDateTime at, Set<String> tags, Map<String, Long> lines) {
    }

    static class Shop {
        @Once(group = "io.onceguard.spring.StoredByReleaseTest$Shop.place(Order)", key = "'order:' + #order.no",
            fingerprint = "#order")
        public ResponseEntity<Order> place(Order order) {
            return fail("ran twice");
        }

        @Once(group = "golden", key = "#p0")
        public Map<String, Object> total(Object key) {
            return fail("ran twice");
        }

        @RepeatSubmit(interval = 1, timeUnit = TimeUnit.MINUTES)
        public void submit(Object form) {
            fail("ran twice");
        }
    }

    static final Order ORDER = new Order("A-1", new BigDecimal("10.50"),
        ZonedDateTime.parse("2027-03-28T03:00+08:00[Asia/Shanghai]"), Set.of("茶", "gift"), Map.of("b", 2L, "a", 1L));
    private static final Shop SHOP = Applications.start(Shop.class).getBean(Shop.class);

    @Test
    void aKeyFingerprintAndResultOf01AreReplayed() {
        store(Shop.class.getName() + ".place(Order)",
            Key.of("order:A-1").withFingerprint("0335801a9fc46ce06a02bd37b50411ed3dc3a7a22c3087e07e8e9b2a683880b9"), """
            {"status":201,"headers":{"Location":["/7"]},"body":{"no":"A-1","total":10.50,
            "at":"2027-03-28T03:00:00+08:00[Asia/Shanghai]","tags":["gift","茶"],"lines":{"a":1,"b":2}}}""");
        assertEquals(ResponseEntity.status(201).header("Location", "/7").body(ORDER), SHOP.place(ORDER));
        Applications.assertRefused(Outcome.KEY_REUSED,
            () -> SHOP.place(new Order("A-1", BigDecimal.ONE, ORDER.at(), ORDER.tags(), ORDER.lines())));
    }

    @Test
    void eachKindOfKeyKeepsItsText() {
        Map.of("7", 7L, "1.50", new BigDecimal("1.50"), "MONDAY", DayOfWeek.MONDAY, "2027-03-28",
            LocalDate.of(2027, 3, 28), "00000000-0000-0001-0000-000000000002", new UUID(1, 2)).forEach((text, key) -> {
                store("golden", Key.of(text), "{\"cents\":500}");
                assertEquals(Map.of("cents", 500), SHOP.total(key));
            });
    }

    @Test
    void aResultOf01ThatWouldChangeStillStopsItsRetry() {
        store("golden", Key.of("long"), "{\"total\":12345678901234567890.10}");
        Applications.assertRefused(Outcome.RESULT_NOT_KEPT, () -> SHOP.total("long"));
    }

    @Test
    void aSubmissionOf01IsRefusedAgain() {
        MockHttpServletRequest request = new MockHttpServletRequest("POST", "/order");
        request.addHeader("Authorization", "Bearer t");
        RequestContextHolder.setRequestAttributes(new ServletRequestAttributes(request));
        String group = Shop.class.getName() + ".submit(Object)";
        store(group, Key.of("566322f0ef85c97ae971bf07c150694814f33b3aaf44c82eb598968f77997cc8"), "null");
        store(group, Key.of("5a6d52143b1e6234a2bbe2011cacd4bd213f9a12dd35ee04c4c7251590fe86df"), "null");
        assertThrows(RepeatSubmitException.class, () -> SHOP.submit(ORDER));
        assertThrows(RepeatSubmitException.class, () -> SHOP.submit(new RepeatSubmitTest.Fluent(100)));
        request.setUserPrincipal(() -> "ada");
        assertThrows(RepeatSubmitException.class, () -> SHOP.submit(ORDER));
    }

    @Test
    void theDigestsOf01NeverChange() {
        // SHA-256 of {"a":[1,"茶"],"b":null}
        Map<String, Object> value = new LinkedHashMap<>();
        value.put("b", null);
        value.put("a", List.of(1, "茶"));
        assertEquals("db6d19d48bb70f52a1a228646213f02828188c43de3525634a944c2855e0f55e", Release01.digest(value));
    }

    @Test
    void theDigestsOf02NeverChange() {
        assertEquals("2:c213653ad44a3adf6a5f5655a6c0e88e04e267fdd2631e646f7cb33e03cc031b",
            Fingerprints.of(Arrays.asList(ORDER, null, 0.1, true, new byte[] {1}, new int[] {1},
                Optional.of(DayOfWeek.MONDAY), new Date(1))));
        assertEquals("d5b571bc0a683e9a95964c6d7c02b8f804133572659f7d99852e220792cae25f",
            Arguments.DIGESTS.of(new RepeatSubmitTest.Fluent(100)));
    }

    /** Writes the result's text as it is. */
    private static void store(String group, Key key, String json) {
        Codec raw = new Codec() {
            @Override
            public String encode(Object value) {
                return json;
            }

            @Override
            public Object decode(String text, Type type) {
                return json;
            }
        };
        try (Onceguard client = Onceguard.builder().store(Applications.STORE).codec(raw).build()) {
            client.guard(group).run(key, String.class, attempt -> json);
        }
    }
}
