package io.onceguard;

import java.lang.reflect.Type;

/** An earlier call did the work. */
public final class Done implements Decision {
    private final String recordId;
    private final String json;
    private final Codec codec;
    private final String step;

    /** The JSON and the step's name may be null. */
    Done(String recordId, String json, Codec codec, String step) {
        this.recordId = recordId;
        this.json = json;
        this.codec = codec;
        this.step = step;
    }

    public String recordId() {
        return recordId;
    }

    /**
     * @throws RefusedException with RESULT_NOT_KEPT if there is no result that the type can hold
     * @throws StepResultNotKeptException in its place, for a step
     */
    public Object result(Type type) {
        if (type == void.class || type == Void.class) {
            return null;
        }
        if (json == null) {
            throw notKept("was not kept", null);
        }
        try {
            return Results.read(codec, json, type);
        } catch (Results.NotKept error) {
            Log.warn("result not kept", recordId, error.getMessage());
            throw notKept("cannot be read as " + type.getTypeName(), error);
        }
    }

    private OnceguardException notKept(String why, Throwable cause) {
        if (step != null) {
            return new StepResultNotKeptException(
                "The step " + step + " (" + recordId + ") is done, but its result " + why + ".", cause);
        }
        String message = "The work is done, but its result " + why + ".";
        return new RefusedException(Outcome.RESULT_NOT_KEPT, message, recordId, null, cause);
    }
}
