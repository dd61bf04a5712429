package io.onceguard.spring;

import static io.onceguard.spring.Applications.assertRefused;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.onceguard.Attempt;
import io.onceguard.AttemptTable;
import io.onceguard.Finding;
import io.onceguard.Guard;
import io.onceguard.Key;
import io.onceguard.NoEffect;
import io.onceguard.Onceguard;
import io.onceguard.Outcome;
import io.onceguard.Question;
import io.onceguard.RefusedException;
import io.onceguard.Step;
import io.onceguard.StepResultNotKeptException;
import io.onceguard.Work;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** Steps with the plain client, in the process. Each test lists the effects that really happened. */
class StepsTest {
    private final List<String> effects = new CopyOnWriteArrayList<>();
    private final String order = UUID.randomUUID().toString();
    private final Guard plain = client().guard("checkout");
    private final Guard checkout = plain.steps();

    Onceguard client() {
        return Applications.CLIENT;
    }

    @Test
    void theNextCallGoesOnWhereTheFirstFailed() {
        assertThrows(NoEffect.class, () -> run(call -> step(call, "reserve") + call.step("charge").run(String.class,
            step -> {
                throw new NoEffect("declined");
            })));
        for (int again = 0; again < 2; again++) {
            assertEquals("reserve1charge2", run(call -> step(call, "reserve") + step(call, "charge")));
        }
        assertEquals(List.of("reserve", "charge"), effects);
    }

    @Test
    void aStepInDoubtIsHeldAndNamed() {
        AtomicReference<String> held = new AtomicReference<>();
        assertThrows(IOException.class, () -> run(call -> call.step("charge").run(String.class, step -> {
            held.set(step.recordId());
            return timeOut("charge");
        })));
        RefusedException refusal =
            assertThrows(RefusedException.class, () -> run(call -> step(call, "charge") + step(call, "notify")));
        assertEquals(List.of(Outcome.OUTCOME_UNKNOWN, held.get()),
            List.of(refusal.outcome(), refusal.recordId().orElseThrow()));
        assertEquals(List.of("charge"), effects);
    }

    @Test
    void aStepThatIsRetriedKeepsItsKey() throws IOException {
        assertThrows(IOException.class, () -> pay(order, true));
        assertEquals(pay(order, false), effects.get(0));
        assertNotEquals(pay(order + "-2", false), effects.get(0));
        assertNotEquals(effects.get(0), checkout.run(order + "-3", String.class,
            call -> call.step("refund").run(String.class, Attempt::key)));
        assertEquals(3, effects.size());
    }

    @Test
    void aCallbackSettlesAStep() throws IOException {
        Key key = Key.of(order).withLabel("shop", "7");
        AtomicReference<Attempt> lost = new AtomicReference<>();
        AtomicReference<Question> asked = new AtomicReference<>();
        AtomicReference<Finding> finding = new AtomicReference<>(Finding.unknown());
        Work<String, IOException> work = call -> call.step("charge").ask(question -> {
            asked.set(question);
            return finding.get();
        }).run(String.class, step -> {
            lost.set(step);
            return timeOut("charge");
        });
        assertThrows(IOException.class, () -> checkout.run(key, String.class, work));
        assertRefused(Outcome.OUTCOME_UNKNOWN, () -> checkout.run(key, String.class, work));
        assertEquals(new Question(lost.get().recordId(), lost.get().id(), Map.of("shop", "7", "step", "charge"),
            lost.get().key()), asked.get());
        finding.set(Finding.none());
        assertThrows(IOException.class, () -> checkout.run(key, String.class, work));
        finding.set(Finding.done("found"));
        assertEquals("found", checkout.run(key, String.class, work));
        assertEquals(List.of("charge", "charge"), effects);
    }

    @Test
    void anyGuardTakesACallbackAndOneThatThrowsHoldsTheKey() {
        Guard failing = plain.ask(question -> {
            throw new IOException("the provider is down");
        });
        assertThrows(IOException.class, () -> failing.run(order, String.class, attempt -> timeOut("charge")));
        assertThatThrownBy(() -> failing.run(order, String.class, attempt -> effect("charge")))
            .isInstanceOf(RefusedException.class).hasCauseInstanceOf(IOException.class);
        assertEquals(order,
            plain.ask(question -> Finding.done(question.key())).run(order, String.class, attempt -> effect("charge")));
        assertEquals(List.of("charge"), effects);
    }

    @Test
    void anAttemptTableSettlesAStep() throws SQLException {
        AttemptTable table = new AttemptTable(
            new DriverManagerDataSource("jdbc:h2:mem:" + order + ";MODE=PostgreSQL;DB_CLOSE_DELAY=-1"));
        table.create();
        JdbcTemplate jdbc = new JdbcTemplate(table.dataSource());
        jdbc.execute("CREATE TABLE bookings (no INT)");
        Work<String, SQLException> work = call -> call.step("book").run(table, String.class, (step, connection) -> {
            // As if the process died between the commit and the ending.
            step.hold();
            return "rows: " + connection.createStatement().executeUpdate("INSERT INTO bookings VALUES (1)");
        });
        assertThrows(IOException.class, () -> run(call -> work.run(call) + timeOut("crash")));
        assertEquals("rows: 1", run(work));
        assertEquals(1, jdbc.queryForObject("SELECT count(*) FROM bookings", Integer.class));
    }

    @Test
    void stepsRunInParallel() {
        CountDownLatch together = new CountDownLatch(3);
        Work<String, RuntimeException> work = call -> Stream.of("a", "b", "c")
            .map(name -> CompletableFuture.supplyAsync(() -> call.step(name).run(String.class, step -> {
                together.countDown();
                await().until(() -> together.getCount() == 0);
                effects.add(name);
                return name;
            }), task -> new Thread(task).start())).toList().stream().map(CompletableFuture::join)
            .reduce("", String::concat);
        assertThrows(IOException.class, () -> run(call -> work.run(call) + timeOut("crash")));
        assertEquals("abc", run(work));
        assertEquals(List.of("a", "b", "c", "crash"), effects.stream().sorted().toList());
    }

    @Test
    void aNameIsUsedOnceUnlessItsStepHasThrown() {
        run(call -> {
            assertThrows(NoEffect.class, () -> call.step("charge").run(step -> {
                throw new NoEffect("busy");
            }));
            step(call, "charge");
            assertThatThrownBy(() -> step(call, "charge")).hasMessageContaining("charge is used twice");
            return "";
        });
        assertEquals(List.of("charge"), effects);
    }

    @Test
    void aStepOutOfPlaceRunsNothing() {
        AtomicReference<Attempt> ended = new AtomicReference<>();
        run(call -> call.step("outer").run(String.class, step -> {
            ended.set(call);
            assertThatThrownBy(() -> step(call, "inner")).hasMessageContaining("inside another step");
            assertThatThrownBy(() -> Step.named("inner")).hasMessageContaining("inside another step");
            return client().guard("mail").run(order, String.class, mail -> effect("mail"));
        }));
        assertThatThrownBy(() -> step(ended.get(), "late")).hasMessageContaining("after its call has ended");
        assertThatThrownBy(() -> plain.run(order + "-2", String.class, call -> step(call, "a")))
            .hasMessageContaining("needs a call with steps");
        assertThrows(IllegalStateException.class, checkout::retryUnknown);
        assertThrows(IllegalStateException.class, () -> plain.ask(question -> Finding.none()).steps());
        assertEquals(List.of("mail"), effects);
    }

    @Test
    void aDeployAddsAStep() {
        assertThrows(IOException.class, () -> run(call -> step(call, "charge") + timeOut("crash")));
        assertEquals("check3charge1", run(call -> step(call, "check") + step(call, "charge")));
        assertEquals("check3charge1", run(call -> step(call, "newer")));
        assertEquals(List.of("charge", "crash", "check"), effects);
    }

    @Test
    void aDeployThatTurnsStepsOnLeavesHeldWorkHeld() {
        assertThrows(IOException.class, () -> plain.run(order, String.class, call -> timeOut("charge")));
        assertRefused(Outcome.OUTCOME_UNKNOWN, () -> run(call -> step(call, "charge")));
        assertEquals(List.of("charge"), effects);
    }

    @Test
    void theKeyIsFreeForOtherContentOnlyIfNoStepHadAnEffect() {
        Key key = Key.of(order);
        Work<String, RuntimeException> declined = call -> call.step("charge").run(String.class, step -> {
            throw new NoEffect("declined");
        });
        assertThrows(NoEffect.class, () -> checkout.run(key.withFingerprint("1"), String.class, declined));
        assertThrows(NoEffect.class, () -> checkout.run(key.withFingerprint("2"), String.class,
            call -> step(call, "reserve") + declined.run(call)));
        assertThrows(NoEffect.class, () -> checkout.run(key.withFingerprint("2"), String.class, declined));
        assertRefused(Outcome.KEY_REUSED,
            () -> checkout.run(key.withFingerprint("3"), String.class, call -> step(call, "other")));
        assertEquals(List.of("reserve"), effects);
    }

    @Test
    void aStepWithoutItsResultNeitherRunsAgainNorEndsItsCall() {
        assertThrows(IOException.class,
            () -> run(call -> call.step("big").run(String.class, step -> effect("big").repeat(1 << 20))
                + timeOut("crash")));
        assertThrows(StepResultNotKeptException.class, () -> run(call -> step(call, "big")));
        assertEquals("on", run(call -> {
            call.step("big").run(step -> effect("big"));
            return "on";
        }));
        assertEquals(List.of("big", "crash"), effects);
    }

    private String pay(String no, boolean timesOut) throws IOException {
        Guard guard = client().guard("checkout").steps();
        return guard.run(no, String.class, call ->
            call.step("charge").retryUnknown().run(String.class, step -> charge(step.key(), timesOut)));
    }

    private String charge(String idempotencyKey, boolean timesOut) throws IOException {
        effects.add(idempotencyKey);
        if (timesOut) {
            throw new IOException("no answer");
        }
        return idempotencyKey;
    }

    private <E extends Throwable> String run(Work<String, E> work) throws E {
        return checkout.run(order, String.class, work);
    }

    private String step(Attempt call, String name) {
        return call.step(name).run(String.class, step -> effect(name));
    }

    /** Its result tells one run from another. */
    private String effect(String name) {
        effects.add(name);
        return name + effects.size();
    }

    private String timeOut(String name) throws IOException {
        effect(name);
        throw new IOException("no answer");
    }
}
