package io.onceguard.spring;

import io.onceguard.Onceguard;
import io.onceguard.testing.OnceguardServer;
import java.time.Duration;

class StepsOnServiceTest extends StepsTest {
    private static final Onceguard CLIENT =
        Onceguard.builder().url(OnceguardServer.start().url()).timeout(Duration.ofSeconds(30)).build();

    @Override
    Onceguard client() {
        return CLIENT;
    }
}
