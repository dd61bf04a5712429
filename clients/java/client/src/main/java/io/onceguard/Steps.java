package io.onceguard;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** What one run of a call has done with its steps. They may run on any threads. */
final class Steps {
    /** One use of a step's name. */
    final class Use {
        final String name;

        private Use(String name) {
            this.name = name;
        }

        Attempt call() {
            return call;
        }

        /** The step has thrown, so a loop may try it again under its name. */
        void threw() {
            synchronized (Steps.this) {
                taken.remove(name, this);
            }
        }

        void hadNoEffect() {
            synchronized (Steps.this) {
                mayHaveEffects.remove(this);
            }
        }
    }

    private final Attempt call;
    private final Map<String, Use> taken = new HashMap<>();
    private final Set<Use> mayHaveEffects = new HashSet<>();

    Steps(Attempt call) {
        this.call = call;
    }

    synchronized Use begin(String name) {
        if (call.isEnding()) {
            throw new IllegalStateException("the step " + name + " comes after its call has ended");
        }
        if (Attempt.isInStepOf(call)) {
            throw new IllegalStateException("the step " + name + " is inside another step");
        }
        call.check();
        Use use = new Use(name);
        if (taken.putIfAbsent(name, use) != null) {
            throw new IllegalStateException("the step " + name + " is used twice in one call");
        }
        mayHaveEffects.add(use);
        return use;
    }

    /** An earlier attempt may have run steps that this one has not reached. */
    synchronized boolean hadNoEffect() {
        return call.number() == 1 && mayHaveEffects.isEmpty();
    }
}
