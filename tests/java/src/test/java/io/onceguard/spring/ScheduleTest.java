package io.onceguard.spring;

import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.onceguard.Attempt;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.Bean;
import org.springframework.scheduling.annotation.Scheduled;

class ScheduleTest {
    interface Jobs {
        @Scheduled(cron = "0 0 3 1 * *", zone = "Europe/London")
        void monthly();

        @Scheduled(cron = "* * * * * *")
        void eachSecond();

        @Scheduled(fixedRate = 10, timeUnit = TimeUnit.MINUTES)
        void rate();

        @Scheduled(fixedDelayString = "${delay}")
        void delay();
    }

    static class Reports {
        @Bean
        static String everySecond() {
            return "* * * * * *";
        }

        @Once(group = "alone")
        @Scheduled(cron = "#{@everySecond}", zone = "#{'Asia/' + 'Shanghai'}")
        public void alone() {
            work.run();
        }

        @Once(group = "overlapping", overlap = true)
        @Scheduled(fixedRateString = "#{1000}")
        public void overlapping() {
            work.run();
        }
    }

    /** Prints the slot of a daily job in the zone that this process finds. */
    static class DailySlot {
        @Scheduled(cron = "0 0 3 * * *")
        public static void main(String[] arguments) throws Exception {
            Schedule daily = Schedule.of(DailySlot.class.getMethod("main", String[].class), text -> text);
            System.out.print(daily.slotAt(Instant.parse("2027-03-01T19:00:01Z")).start());
        }
    }

    private static volatile Runnable work;

    @Test
    void aLongRunKeepsOtherHostsOutUnlessItMayOverlap() {
        try (var one = Applications.start(Reports.class); var other = Applications.start(Reports.class)) {
            assertEquals(0, runsDuringARun(one.getBean(Reports.class)::alone, other.getBean(Reports.class)::alone));
            assertTrue(runsDuringARun(one.getBean(Reports.class)::overlapping,
                other.getBean(Reports.class)::overlapping) > 0);
        }
    }

    @Test
    void aFailedRunHoldsItsTimeAndNotTheNext() {
        try (var host = Applications.start(Reports.class)) {
            List<String> times = new ArrayList<>();
            work = () -> {
                times.add(Attempt.current().recordId());
                throw new IllegalStateException("failed");
            };
            await().atMost(Duration.ofSeconds(30)).pollInSameThread().ignoreExceptions().until(() -> {
                if (times.size() < 2) {
                    host.getBean(Reports.class).alone();
                }
                return times.size() == 2;
            });
            assertNotEquals(times.get(0), times.get(1));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"CST-8", "Asia/Shanghai"})
    void theHostsZoneMayBeAPosixOne(String zone) throws Exception {
        ProcessBuilder java = new ProcessBuilder(ProcessHandle.current().info().command().get(),
            "-XX:TieredStopAtLevel=1", "-cp", System.getProperty("java.class.path"), DailySlot.class.getName());
        java.environment().put("TZ", zone);
        assertEquals("2027-03-01T19:00:00Z", new String(java.start().getInputStream().readAllBytes()));
    }

    /** The other host is called in the next two slots. Afterwards it must get its turn. */
    private static int runsDuringARun(Runnable host, Runnable otherHost) {
        AtomicInteger runs = new AtomicInteger();
        AtomicInteger during = new AtomicInteger(-1);
        work = () -> {
            work = runs::incrementAndGet;
            for (int slot = 0; slot < 2; slot++) {
                CompletableFuture.runAsync(otherHost, CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS)).join();
            }
            during.set(runs.get());
        };
        await().atMost(Duration.ofSeconds(30)).pollInSameThread().until(() -> {
            host.run();
            return during.get() >= 0;
        });
        await().atMost(Duration.ofSeconds(30)).pollInSameThread().until(() -> {
            otherHost.run();
            return runs.get() > during.get();
        });
        return during.get();
    }

    @ParameterizedTest
    @CsvSource({
        "monthly, 2027-03-01T03:00:00Z, 2027-03-01T03:00:00Z",
        "monthly, 2027-03-01T02:59:45Z, 2027-03-01T03:00:00Z",
        "monthly, 2027-03-01T02:59:00Z, 2027-02-01T03:00:00Z",
        "monthly, 2027-03-31T23:00:00Z, 2027-03-01T03:00:00Z",
        "monthly, 2027-04-01T02:00:07Z, 2027-04-01T02:00:00Z",
        "eachSecond, 2027-01-01T00:00:00.600Z, 2027-01-01T00:00:00Z",
        "eachSecond, 2027-01-01T00:00:00.990Z, 2027-01-01T00:00:01Z",
        "rate, 2027-01-01T00:19:59Z, 2027-01-01T00:10:00Z",
        "delay, 2027-01-01T05:30:00Z, 2027-01-01T05:00:00Z"})
    void earlyAndLateHostsAgreeOnTheSlot(String job, Instant now, Instant start) throws Exception {
        Schedule schedule = Schedule.of(Jobs.class.getMethod(job), text -> text.replace("${delay}", "PT1H"));
        assertEquals(start, schedule.slotAt(now).start());
    }
}
