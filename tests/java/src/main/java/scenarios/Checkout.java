package scenarios;

import io.onceguard.Attempt;
import io.onceguard.Finding;
import io.onceguard.Guard;
import io.onceguard.Onceguard;
import io.onceguard.RefusedException;
import io.onceguard.Step;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A checkout of three steps, for tests/e2e/clients/kills.py to kill. That file describes the lines. */
public final class Checkout {
    private static final BufferedReader INPUT =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));

    private Checkout() {
    }

    public static void main(String[] arguments) throws IOException {
        try (Onceguard client = Onceguard.builder().build()) {
            Guard guard = client.guard("checkout").lease(Duration.ofSeconds(1)).steps();
            for (String line = INPUT.readLine(); line != null; line = INPUT.readLine()) {
                String[] words = line.split(" ");
                try {
                    System.out.println("result " + guard.run(words[1], String.class, call -> run(call, words[2])));
                } catch (RefusedException refusal) {
                    System.out.println("refused " + refusal.outcome().code());
                } catch (RuntimeException error) {
                    System.out.println("error " + error);
                }
            }
        }
    }

    private static String run(Attempt call, String mode) throws IOException {
        List<String> results = new ArrayList<>();
        for (String name : List.of("reserve", "charge", "notify")) {
            say("before " + name);
            Step step = switch (mode) {
                case "retry" -> call.step(name).retryUnknown();
                case "ask" -> call.step(name).ask(question -> findingOf(say("ask " + name + " " + question.key())));
                default -> call.step(name);
            };
            results.add(step.run(String.class, attempt -> say("effect " + name + " " + attempt.key())));
        }
        say("before return");
        return String.join(",", results);
    }

    private static Finding findingOf(String reply) {
        return reply.startsWith("done ") ? Finding.done(reply.substring("done ".length()))
            : reply.equals("none") ? Finding.none() : Finding.unknown();
    }

    private static String say(String line) throws IOException {
        System.out.println(line);
        String reply = INPUT.readLine();
        if (reply == null) {
            throw new IOException("the input has ended");
        }
        return reply;
    }
}
