package brokers;

import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/**
 * What a guarded listener does on any broker, with no set-up. Each subclass has a listener for each source, which is a
 * topic or a queue, and each test counts real runs.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class ListenerScenarios {
    @EnableAutoConfiguration
    static class Base {
    }

    static final List<String> SOURCES =
        List.of("payments", "batches", "guarded-batches", "manual", "manual-batches", "reactive");

    private final Class<?> listeners;
    private final Class<?> lateListener;
    private final String prefix = getClass().getSimpleName();
    Servers servers;
    ConfigurableApplicationContext application;
    private String[] properties;

    ListenerScenarios(Class<?> listeners, Class<?> lateListener) {
        this.listeners = listeners;
        this.lateListener = lateListener;
    }

    /** Makes the sources, and returns the application's properties. */
    abstract String[] startBroker() throws Exception;

    /** So that they arrive as one batch. */
    abstract void send(String source, List<String> numbers) throws Exception;

    /** Returns once the broker has no message of the source that is not acknowledged. */
    abstract void awaitAcknowledged(String source) throws Exception;

    /** The headers of each parked message, by its body. */
    abstract Map<String, Map<String, String>> parked(String source) throws Exception;

    abstract int sendAgain(String source) throws Exception;

    static ConditionFactory patiently() {
        return await().atMost(Duration.ofMinutes(2));
    }

    @BeforeAll
    void start(@TempDir Path folder) throws Exception {
        servers = new Servers(folder);
        servers.startClaims();
        properties = startBroker();
        startApplication();
    }

    @AfterAll
    void stop() {
        if (application != null) {
            application.close();
        }
        servers.close();
    }

    @BeforeEach
    void repair() throws IOException {
        servers.startClaims();
    }

    @Test
    void anOutageLosesNothing() throws Exception {
        servers.killClaims();
        for (String source : SOURCES) {
            send(source, numbers(source, "o1", "o2", "o1", "o3", "o4", "o5"));
        }
        // Longer than Spring's ten quick tries, and than the test's max.poll.interval.ms.
        Thread.sleep(15_000);
        servers.startClaims();
        for (String source : SOURCES) {
            awaitRuns(numbers(source, "o1", "o2", "o3", "o4", "o5"), 1, 1, 1, 1, 1);
            awaitAcknowledged(source);
            assertEquals(List.of(), parked(source).keySet().stream().filter(no -> no.matches(".*-o\\d")).toList());
        }
    }

    @Test
    void aRestartDuringAnOutageLosesNothing() throws Exception {
        servers.killClaims();
        for (String source : SOURCES) {
            send(source, numbers(source, "r1", "r2"));
        }
        Thread.sleep(3000);
        application.close();
        servers.startClaims();
        startApplication();
        for (String source : SOURCES) {
            awaitRuns(numbers(source, "r1", "r2"), 1, 1);
        }
    }

    @ParameterizedTest
    @FieldSource("SOURCES")
    void aHeldMessageIsParkedAndCanBeSentAgain(String source) throws Exception {
        List<String> numbers = numbers(source, "before", "timeout", "after");
        String held = numbers.get(1);
        send(source, numbers);
        awaitRuns(numbers, 1, 1, 1);
        awaitAcknowledged(source);
        assertEquals(Set.of(held), parked(source).keySet());
        assertEquals("outcome_unknown", parked(source).get(held).get("onceguard-outcome"));

        // While it is held, it only comes back.
        assertEquals(1, sendAgain(source));
        awaitAcknowledged(source);
        assertEquals(1, Billing.runsOf(held));

        Billing.REPAIRED.add(held);
        servers.release(parked(source).get(held).get("onceguard-record"));
        assertEquals(1, sendAgain(source));
        awaitRuns(numbers, 1, 2, 1);
        awaitAcknowledged(source);
        assertEquals(0, sendAgain(source));
    }

    @Test
    void aBatchThatIsPutTogetherAnewSkipsNoMessage() throws Exception {
        send("guarded-batches", numbers("anew", "1", "2"));
        awaitRuns(numbers("anew", "1", "2"), 1, 1);
        send("guarded-batches", numbers("anew", "1", "3", "2"));
        awaitRuns(numbers("anew", "1", "2", "3"), 1, 1, 1);
    }

    @Test
    void workWithoutEffectIsTriedTenTimesAndThenParked() throws Exception {
        List<String> numbers = numbers("failing", "busy", "never", "x".repeat(300), "last");
        send("failing", numbers);
        awaitRuns(numbers, 3, 10, 0, 1);
        Map<String, Map<String, String>> parked = parked("failing");
        assertEquals(Set.of(numbers.get(1), numbers.get(2)), parked.keySet());
        assertEquals("failed", parked.get(numbers.get(1)).get("onceguard-outcome"));
        assertEquals("key_invalid", parked.get(numbers.get(2)).get("onceguard-outcome"));
    }

    @Test
    void aListenerThatIsRegisteredAfterTheStartParksToo() throws Exception {
        application.getAutowireCapableBeanFactory().createBean(lateListener);
        List<String> numbers = numbers("late", "timeout", "after");
        send("late", numbers);
        awaitRuns(numbers, 1, 1);
        assertEquals(Set.of(numbers.get(0)), parked("late").keySet());
    }

    private void startApplication() {
        application = new SpringApplicationBuilder(Base.class, Billing.class, listeners).properties(properties)
            .properties("onceguard.url=" + servers.claimsUrl(), "spring.main.banner-mode=off").run();
    }

    private List<String> numbers(String source, String... names) {
        return Stream.of(names).map(name -> prefix + "-" + source + "-" + name).toList();
    }

    private static void awaitRuns(List<String> numbers, Integer... counts) {
        patiently().untilAsserted(
            () -> assertEquals(List.of(counts), numbers.stream().map(Billing::runsOf).toList(), numbers.get(0)));
    }
}
