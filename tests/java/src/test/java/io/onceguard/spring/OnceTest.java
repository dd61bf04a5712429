package io.onceguard.spring;

import static io.onceguard.spring.Applications.assertRefused;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.onceguard.Guard;
import io.onceguard.NoEffect;
import io.onceguard.Onceguard;
import io.onceguard.Outcome;
import io.onceguard.RefusedException;
import jakarta.validation.ConstraintViolationException;
import jakarta.validation.constraints.Positive;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.event.EventListener;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.validation.annotation.Validated;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.client.HttpClientErrorException;
import org.springframework.web.server.ResponseStatusException;

class OnceTest {
    record Order(String no, BigDecimal total, ZonedDateTime at) {
    }

    @SuppressWarnings("serial")
    static class AjaxResult extends HashMap<String, Object> {
        AjaxResult() {
        }

        AjaxResult(int code) {
            super(Map.of("code", code));
        }
    }

    @SuppressWarnings("serial")
    @ResponseStatus(HttpStatus.NOT_FOUND)
    static class NoSuchOrder extends RuntimeException {
    }

    enum Masked {
        VISA, AMEX;

        @Override
        public String toString() {
            return "card";
        }
    }

    static class Generic<T> {
        @Once(group = "list", key = "#p0")
        public List<T> list(String key, T item) {
            RUNS.incrementAndGet();
            return List.of(item);
        }
    }

    @EnableAsync
    @Validated
    static class Orders extends Generic<Order> {
        @Once(group = "place", key = "#order.no", fingerprint = "#order", labels = "order=#order.no")
        public Map<Long, List<Order>> place(Order order) {
            RUNS.incrementAndGet();
            return Map.of(7L, List.of(order));
        }

        @Once(group = "answer", key = "#key",
            releaseOn = IllegalArgumentException.class, holdOn = NumberFormatException.class)
        public ResponseEntity<Object> answer(Object key, Callable<ResponseEntity<Object>> work) throws Exception {
            RUNS.incrementAndGet();
            return work.call();
        }

        @Once(group = "envelope", key = "#key")
        public AjaxResult envelope(String key) {
            RUNS.incrementAndGet();
            return new AjaxResult(500);
        }

        @Once(group = "joined", key = "'order:' + #tenant + ':' + #no")
        public void joined(Object tenant, Object no) {
            RUNS.incrementAndGet();
        }

        @Once(group = "validated", key = "#key")
        public void validated(String key, @Positive int cents) {
            RUNS.incrementAndGet();
        }

        @Once(group = "later", key = "#key")
        public CompletableFuture<Order> later(String key, CompletableFuture<Order> work) {
            RUNS.incrementAndGet();
            return work.thenApply(order -> order);
        }

        @Once(group = "elsewhere", key = "#key", waitFor = "30s")
        @Async
        public CompletableFuture<Integer> elsewhere(String key) {
            return CompletableFuture.completedFuture(RUNS.incrementAndGet());
        }

        @Once(group = "hear", key = "#order.no")
        @EventListener
        public void hear(Order order) {
            RUNS.incrementAndGet();
        }
    }

    private static final AtomicInteger RUNS = new AtomicInteger();
    private static final Order ORDER = new Order("A-1", new BigDecimal("12345678901234567890.10"),
        ZonedDateTime.parse("2027-03-28T03:00+08:00[Asia/Shanghai]"));
    private static final ConfigurableApplicationContext CONTEXT = Applications.start(Orders.class);
    private final Orders orders = CONTEXT.getBean(Orders.class);

    @BeforeEach
    void resetRuns() {
        RUNS.set(0);
    }

    @Test
    void replaysTheDeclaredType() {
        assertEquals(orders.place(ORDER), orders.place(ORDER));
        assertEquals(orders.list("k", ORDER), orders.list("k", ORDER));
        assertRefused(Outcome.KEY_REUSED, () -> orders.place(new Order("A-1", BigDecimal.ONE, ORDER.at())));
        assertEquals(2, RUNS.get());
    }

    @Test
    void replaysAResponseWithoutItsCookies() throws Exception {
        orders.answer("made", () -> ResponseEntity.status(201).header("Location", "/7").header("set-cookie", "a=b")
            .body(Map.of("code", 86, "msg", "paid")));
        ResponseEntity<Object> replay = orders.answer("made", null);
        assertEquals(ResponseEntity.status(201).header("Location", "/7").body(Map.of("code", 86, "msg", "paid")),
            replay);
        assertEquals(1, RUNS.get());
    }

    @Test
    void onlyAnExceptionThatProvesNoEffectFreesTheKey() {
        Map.of(new NoEffect("none"), true, new IllegalArgumentException(new TimeoutException()), true,
            new ResponseStatusException(HttpStatus.CONFLICT), true, new NoSuchOrder(), true,
            new NumberFormatException(), false, new IllegalStateException(new NoEffect("none")), false,
            new ResponseStatusException(HttpStatus.BAD_GATEWAY), false, new IOException("not JSON"), false,
            new HttpClientErrorException(HttpStatus.CONFLICT), false).forEach((error, isFreed) -> {
                String key = error.toString();
                RUNS.set(0);
                assertSame(error, assertThrows(Exception.class, () -> orders.answer(key, () -> {
                    throw error;
                })));
                if (isFreed) {
                    assertDoesNotThrow(() -> orders.answer(key, () -> null));
                } else {
                    assertRefused(Outcome.OUTCOME_UNKNOWN, () -> orders.answer(key, () -> null));
                }
                assertEquals(isFreed ? 2 : 1, RUNS.get(), key);
            });
    }

    @Test
    void whatIsReturnedIsDoneUnlessItIsA4xx() throws Exception {
        orders.answer("returned", () -> ResponseEntity.status(402).build());
        orders.answer("returned", () -> ResponseEntity.status(500).body("failed"));
        assertEquals(ResponseEntity.status(500).body("failed"), orders.answer("returned", null));
        assertEquals(orders.envelope("failed"), orders.envelope("failed"));
        assertEquals(3, RUNS.get());
    }

    @Test
    void anInnerCallsExceptionSaysNothingOfTheOuterWork() {
        for (RuntimeException error : List.of(new NoEffect("none"), new NoSuchOrder())) {
            String key = "outer " + error;
            assertThrows(error.getClass(), () -> orders.answer(key, () -> orders.answer("inner", () -> {
                throw error;
            })));
            assertRefused(Outcome.OUTCOME_UNKNOWN, () -> orders.answer(key, null));
        }
        assertEquals(4, RUNS.get());
    }

    @Test
    void aHeldKeyIsLoggedByItsRecordAlone() throws Throwable {
        String log = Applications.logOf(() -> assertThrows(IOException.class, () -> orders.answer("secret", () -> {
            throw new IOException("secret");
        })));
        String id = assertThrows(RefusedException.class, () -> orders.answer("secret", null)).recordId().get();
        assertTrue(log.contains("key held: " + id) && !log.contains("secret"), log);
    }

    @Test
    void aCallThatValidationRefusesHoldsNothing() {
        assertThrows(ConstraintViolationException.class, () -> orders.validated("k", -1));
        orders.validated("k", 1);
        assertEquals(1, RUNS.get());
    }

    @Test
    void aKeyThatWouldMergeOrPartCallsIsRefused() {
        for (Object part : Arrays.asList(null, new Object(), Set.of(1, 2), Map.of(1, 2), Masked.VISA, "\ud800")) {
            assertThrows(IllegalArgumentException.class, () -> orders.answer(part, null));
            assertThrows(IllegalArgumentException.class, () -> orders.joined(part, 7));
            assertThrows(IllegalArgumentException.class, () -> orders.joined(7, part));
        }
        assertEquals(0, RUNS.get());
        orders.joined(ORDER, List.of(1, true));
        orders.joined(ORDER, new ArrayList<>(List.of(1, true)));
        assertEquals(1, RUNS.get());
    }

    @Test
    void aFutureEndsItsClaimWhenItCompletes() {
        CompletableFuture<Order> work = new CompletableFuture<>();
        CompletableFuture<Order> first = orders.later("slow", work);
        assertEquals(Outcome.IN_FLIGHT, refusalOf(orders.later("slow", null)));
        assertFalse(first.isDone());
        work.complete(ORDER);
        assertEquals(first.join(), orders.later("slow", null).join());

        for (Exception error : List.of(new NoEffect("none"), new IllegalStateException())) {
            CompletableFuture<Order> failed = orders.later("failing", CompletableFuture.failedFuture(error));
            assertEquals(error, assertThrows(CompletionException.class, failed::join).getCause());
        }
        assertEquals(Outcome.OUTCOME_UNKNOWN, refusalOf(orders.later("failing", null)));
        assertEquals(3, RUNS.get());
    }

    @Test
    void workThatOutlivesItsCancelledCallerIsRecorded() {
        CompletableFuture<Order> work = new CompletableFuture<>();
        orders.later("left", work).cancel(true);
        work.complete(ORDER);
        Guard same = CONTEXT.getBean(Onceguard.class).guard("later");
        assertEquals(ORDER, same.waitFor(Duration.ofSeconds(30)).run("left", Order.class, attempt -> null));
    }

    @Test
    void anAsyncMethodRunsOnce() {
        List<CompletableFuture<Integer>> calls = Stream.generate(() -> orders.elsewhere("k")).limit(20).toList();
        calls.forEach(call -> assertEquals(1, call.join()));
    }

    @Test
    void aListenerHearsAnEventOnce() {
        CONTEXT.publishEvent(ORDER);
        CONTEXT.publishEvent(ORDER);
        assertEquals(1, RUNS.get());
    }

    @Test
    void thePlainClientNeedsNoSpring() {
        String store = Applications.STORE;
        try (Onceguard client = Onceguard.builder().store(store).build()) {
            Guard billing = client.guard("billing").window(Duration.ofDays(7));
            int receipt = billing.run("A-1", Integer.class, attempt -> charge());
            assertEquals(receipt, billing.run("A-1", Integer.class, attempt -> charge()));
        }
        assertEquals(1, RUNS.get());
    }

    private static int charge() {
        return RUNS.incrementAndGet();
    }

    private static Outcome refusalOf(CompletableFuture<?> future) {
        return ((RefusedException) assertThrows(CompletionException.class, future::join).getCause()).outcome();
    }
}
