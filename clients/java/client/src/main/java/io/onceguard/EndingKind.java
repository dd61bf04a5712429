package io.onceguard;

import java.util.Locale;

/** How an attempt ends. The order is that of the C API's numbers. */
enum EndingKind {
    COMPLETE, RELEASE, ABANDON, NOT_STARTED;

    /** The claims API's name. */
    String code() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
