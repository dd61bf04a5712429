package io.onceguard.spring;

import static io.onceguard.spring.Applications.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.onceguard.Asker;
import io.onceguard.Attempt;
import io.onceguard.AttemptTable;
import io.onceguard.Finding;
import io.onceguard.Outcome;
import io.onceguard.Question;
import io.onceguard.Step;
import io.onceguard.spring.Once.OnUnknown;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.web.server.ResponseStatusException;
import reactor.core.publisher.Mono;

/** Steps and callbacks with the annotation. Each test lists the effects that really happened. */
class OnceStepsTest {
    record Receipt(String hold, String charge) {
    }

    /** It charges once for each key, as real ones do. */
    static class Provider {
        private final Set<String> keys = ConcurrentHashMap.newKeySet();

        String charge(String order, String idempotencyKey) {
            return keys.add(idempotencyKey) ? effect("charge") : "charge";
        }
    }

    static class Mailer implements Asker {
        void send(String order, String messageId) {
            SENT.add(messageId);
            effect("notify");
        }

        @Override
        public Finding ask(Question question) {
            return wasSent(question.key()) ? Finding.done() : Finding.unknown();
        }

        private boolean wasSent(String messageId) {
            return SENT.contains(messageId);
        }
    }

    static class Lookup implements Asker {
        @Override
        public Finding ask(Question question) {
            return Finding.done(ResponseEntity.status(201).body(question.key()));
        }
    }

    static class Stock {
        @Autowired
        private JdbcTemplate jdbc;

        @Bean
        static DataSource dataSource() {
            return new DriverManagerDataSource("jdbc:h2:mem:stock;MODE=PostgreSQL;DB_CLOSE_DELAY=-1");
        }

        @Once(step = "reserve", onUnknown = OnUnknown.ASK)
        @Transactional
        public String reserve(String order) {
            jdbc.update("INSERT INTO holds VALUES (?)", order);
            return effect("reserve");
        }

        @Once(step = "pick", key = "#sku")
        public String pick(String sku) {
            return effect(sku);
        }

        @Once(step = "parse")
        public int parse(String text) {
            return Integer.parseInt(effect(text));
        }

        @Once(step = "later", onUnknown = OnUnknown.RETRY)
        public Mono<String> later() {
            return Mono.fromSupplier(() -> effect("later"));
        }
    }

    static class Shop {
        @Autowired
        private Stock stock;
        @Autowired
        private Provider provider;
        @Autowired
        private Mailer mailer;

        @Once(group = "checkout", key = "#order", steps = true)
        public Receipt checkout(String order) {
            String hold = stock.reserve(order);
            String charge = Step.named("charge").retryUnknown()
                .run(String.class, step -> provider.charge(order, step.key()));
            Step.named("notify").ask(mailer).run(step -> mailer.send(order, step.key()));
            return new Receipt(hold, charge);
        }

        @Once(group = "any", key = "#order", steps = true,
            releaseOn = IllegalArgumentException.class, holdOn = NumberFormatException.class)
        public ResponseEntity<String> any(String order, Supplier<ResponseEntity<String>> work) {
            return work.get();
        }

        @Once(group = "reactive", key = "#order", steps = true)
        public Mono<String> reactive(String order) {
            return stock.later().map(done -> done + effect("after"));
        }

        @Once(group = "asked", key = "#order", askBy = Lookup.class)
        public ResponseEntity<String> asked(String order) {
            return ResponseEntity.ok(effect("charge"));
        }
    }

    static class RetriedCall {
        @Once(group = "work", key = "1", steps = true, onUnknown = OnUnknown.RETRY)
        public void work() {
        }
    }

    static class StepWithTerms {
        @Once(step = "work", window = "1h")
        public void work() {
        }
    }

    static class NoSuchAsker {
        @Once(group = "work", key = "1", askBy = Lookup.class)
        public void work() {
        }
    }

    private static final List<String> EFFECTS = new CopyOnWriteArrayList<>();
    private static final Set<String> SENT = ConcurrentHashMap.newKeySet();
    /** Each of these throws once, after its effect. */
    private static final Set<String> FAILING = ConcurrentHashMap.newKeySet();
    private static final ConfigurableApplicationContext CONTEXT =
        Applications.start(Shop.class, Stock.class, Provider.class, Mailer.class, Lookup.class);
    private final Shop shop = CONTEXT.getBean(Shop.class);
    private final Stock stock = CONTEXT.getBean(Stock.class);
    private final TransactionTemplate transactions = CONTEXT.getBean(TransactionTemplate.class);
    private final String order = UUID.randomUUID().toString();

    @BeforeAll
    static void createTables() throws SQLException {
        CONTEXT.getBean(AttemptTable.class).create();
        CONTEXT.getBean(JdbcTemplate.class).execute("CREATE TABLE holds (no VARCHAR(64))");
    }

    @BeforeEach
    void forgetEffects() {
        EFFECTS.clear();
        FAILING.clear();
    }

    @Test
    void aCheckoutThatFailsInEachStepIsChargedOnce() {
        FAILING.addAll(List.of("reserve", "charge", "notify"));
        for (int failures = 0; failures < 3; failures++) {
            assertThrows(IllegalStateException.class, () -> shop.checkout(order));
        }
        assertEquals(new Receipt("reserve", "charge"), shop.checkout(order));
        assertEquals(new Receipt("reserve", "charge"), shop.checkout(order));
        assertEquals(List.of("reserve", "reserve", "charge", "notify"), EFFECTS);
        assertEquals(1, holds());
    }

    @Test
    void aRollbackOfTheCallersTransactionHoldsAStepUnlessItsTableSettlesIt() {
        Supplier<ResponseEntity<String>> work = () -> ResponseEntity.ok(stock.reserve(order) + lambda("charge"));
        transactions.executeWithoutResult(transaction -> {
            shop.any(order, work);
            transaction.setRollbackOnly();
        });
        assertEquals(0, holds());
        assertRefused(Outcome.OUTCOME_UNKNOWN, () -> shop.any(order, work));
        assertEquals(List.of("reserve", "charge", "reserve"), EFFECTS);
        assertEquals(1, holds());
    }

    @Test
    void aStepInATransactionIsDoneOnceThatCommitsWithTheResultThatItReturned() {
        Supplier<int[]> step = () -> Step.named("count").run(int[].class, current -> {
            effect("count");
            return new int[] {1};
        });
        FAILING.add("crash");
        assertThrows(IllegalStateException.class, () -> shop.any(order, () -> {
            transactions.executeWithoutResult(transaction -> step.get()[0]++);
            return ResponseEntity.ok(effect("crash"));
        }));
        assertEquals("1", shop.any(order, () -> ResponseEntity.ok("" + step.get()[0])).getBody());
        assertEquals(List.of("count", "crash"), EFFECTS);
    }

    @Test
    void aLambdaEndsByItsMethodsRules() {
        for (RuntimeException error : List.of(new IllegalArgumentException(),
                new ResponseStatusException(HttpStatus.PAYMENT_REQUIRED))) {
            assertThrows(error.getClass(), () -> shop.any(order, () -> {
                lambda("reserve");
                Step.named("charge").run(step -> {
                    throw error;
                });
                return null;
            }));
        }
        shop.any(order, () -> ResponseEntity.ok(lambda("reserve") + lambda("charge")));
        assertEquals(List.of("reserve", "charge"), EFFECTS);
    }

    @Test
    void aMethodTakesItsCallsExceptionsThatHold() {
        Supplier<ResponseEntity<String>> work = () -> ResponseEntity.ok("" + stock.parse("one"));
        assertThrows(NumberFormatException.class, () -> shop.any(order, work));
        assertRefused(Outcome.OUTCOME_UNKNOWN, () -> shop.any(order, work));
        assertEquals(List.of("one"), EFFECTS);
    }

    @Test
    void aCallThatAnswers4xxAfterACommitIsTakenUpAgain() {
        shop.any(order, () -> ResponseEntity.status(402).body(stock.reserve(order)));
        assertEquals(ResponseEntity.ok("reservecharge"),
            shop.any(order, () -> ResponseEntity.ok(stock.reserve(order) + lambda("charge"))));
        assertEquals(List.of("reserve", "charge"), EFFECTS);
    }

    @Test
    void aMethodIsAStepForEachKeyAndOnOtherThreads() {
        shop.any(order, () -> {
            Attempt call = Attempt.current();
            List.of("tea", "cups").parallelStream().forEach(sku -> call.call(current -> stock.pick(sku)));
            assertTrue(assertThrows(IllegalStateException.class, () -> stock.pick("tea")).getMessage()
                .contains("pick:tea is used twice"));
            return null;
        });
        assertThrows(IllegalStateException.class, () -> stock.pick("outside"));
        assertEquals(List.of("cups", "tea"), EFFECTS.stream().sorted().toList());
    }

    @Test
    void aMonoIsAStepOfAMono() {
        FAILING.add("after");
        assertThrows(IllegalStateException.class, () -> shop.reactive(order).block());
        assertEquals("laterafter", shop.reactive(order).block());
        assertEquals(List.of("later", "after", "after"), EFFECTS);
    }

    @Test
    void aBeanSettlesAnyMethod() {
        FAILING.add("charge");
        assertThrows(IllegalStateException.class, () -> shop.asked(order));
        assertEquals(ResponseEntity.status(201).body(order), shop.asked(order));
        assertEquals(List.of("charge"), EFFECTS);
    }

    @Test
    void aMistakeStopsTheStart() {
        Map.of(RetriedCall.class, "on each step", StepWithTerms.class, "from its call", NoSuchAsker.class, "no bean")
            .forEach((bean, cause) -> new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(OnceguardAutoConfiguration.class)).withBean(bean)
                .run(context -> assertTrue(context.getStartupFailure().getMessage().contains(cause), cause)));
    }

    private int holds() {
        return CONTEXT.getBean(JdbcTemplate.class)
            .queryForObject("SELECT count(*) FROM holds WHERE no = ?", Integer.class, order);
    }

    private static String lambda(String name) {
        return Step.named(name).run(String.class, step -> effect(name));
    }

    private static String effect(String name) {
        EFFECTS.add(name);
        if (FAILING.remove(name)) {
            throw new IllegalStateException("no answer");
        }
        return name;
    }
}
