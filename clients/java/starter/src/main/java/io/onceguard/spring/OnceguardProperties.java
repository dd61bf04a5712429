package io.onceguard.spring;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The settings under {@code onceguard}.
 *
 * @param store A store's URL, or redis or datasource for the application's own.
 * @param namespace Keeps this deployment's records apart from others in the store.
 * @param formerNamespace The namespace before a change, whose keys still count.
 * @param encryptionKeys The first encrypts stored results. The others are only read with.
 * @param url Of the claims service, in place of a store. Default: $ONCEGUARD_CLAIMS_URL.
 * @param token For the service. Default: $ONCEGUARD_CLAIMS_TOKEN.
 * @param timeout For each call to the service.
 * @param sslBundle The SSL bundle for an https URL.
 * @param lease For methods that name none.
 * @param window For methods with Once that name none.
 * @param callerHeader Names the caller of RepeatSubmit. Default: the principal, or else the token's header.
 * @param envelopes The simple names of the classes whose code tells a success from a failure.
 * @param failureCodes The codes of an envelope that are a failure for RepeatSubmit, beside those from 400 to 699.
 * @param successCodes The codes from 400 to 699 that are no failure.
 * @param answerRefusals Whether the starter turns refusals into HTTP answers.
 */
@ConfigurationProperties("onceguard")
public record OnceguardProperties(
        String store,
        String namespace,
        String formerNamespace,
        List<String> encryptionKeys,
        String url,
        String token,
        @DefaultValue("5s") Duration timeout,
        String sslBundle,
        Duration lease,
        Duration window,
        String callerHeader,
        @DefaultValue({"R", "AjaxResult"}) Set<String> envelopes,
        @DefaultValue Set<Integer> failureCodes,
        @DefaultValue Set<Integer> successCodes,
        @DefaultValue("true") boolean answerRefusals) {

    /** A record would print its secrets. */
    @Override
    public String toString() {
        return "OnceguardProperties[url=" + url + "]";
    }
}
