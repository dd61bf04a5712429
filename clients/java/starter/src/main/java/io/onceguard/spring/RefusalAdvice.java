package io.onceguard.spring;

import io.onceguard.RefusedException;
import jakarta.servlet.http.HttpServletRequest;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import org.springframework.context.MessageSource;
import org.springframework.context.i18n.LocaleContextHolder;
import org.springframework.core.Ordered;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.Order;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.server.ServerWebExchange;

/** Turns refusals into answers. It goes before an application's catch-all handler, which would hide their text. */
record RefusalAdvice(MessageSource messages, Set<String> envelopes) {
    @RestControllerAdvice
    @Order(Ordered.HIGHEST_PRECEDENCE + 100)
    record Servlet(RefusalAdvice advice) {
        @ExceptionHandler
        ResponseEntity<Map<String, Object>> answer(RefusedException refusal, HttpServletRequest request) {
            Object handler = request.getAttribute("org.springframework.web.servlet.HandlerMapping.bestMatchingHandler");
            return advice.answer(refusal, handler, LocaleContextHolder.getLocale());
        }
    }

    @RestControllerAdvice
    @Order(Ordered.HIGHEST_PRECEDENCE + 100)
    record WebFlux(RefusalAdvice advice) {
        @ExceptionHandler
        ResponseEntity<Map<String, Object>> answer(RefusedException refusal, ServerWebExchange exchange) {
            Object handler =
                exchange.getAttribute("org.springframework.web.reactive.HandlerMapping.bestMatchingHandler");
            return advice.answer(refusal, handler, WebFluxRequests.localeOf(exchange));
        }
    }

    private ResponseEntity<Map<String, Object>> answer(RefusedException refusal, Object handler, Locale locale) {
        if (refusal instanceof RepeatSubmitException) {
            return asEnvelope(refusal, refusal.getMessage());
        }
        return returnsEnvelope(handler) ? asEnvelope(refusal, Messages.of(refusal.outcome(), messages, locale))
            : asProblem(refusal);
    }

    /** It goes by the handler, since the same application may have callbacks, where a 200 is taken for a receipt. */
    private boolean returnsEnvelope(Object handler) {
        if (!(handler instanceof HandlerMethod method)) {
            return false;
        }
        ResolvableType type = ResolvableType.forMethodParameter(method.getReturnType());
        boolean isLater = CompletionStage.class.isAssignableFrom(type.toClass())
            || type.toClass().getName().equals("reactor.core.publisher.Mono");
        return envelopes.contains((isLater ? type.getGeneric() : type).toClass().getSimpleName());
    }

    /** RuoYi's front end shows a message only from an HTTP 200. */
    private static ResponseEntity<Map<String, Object>> asEnvelope(RefusedException refusal, String message) {
        Map<String, Object> body = new LinkedHashMap<>();
        body.put("code", 500);
        body.put("msg", message);
        body.put("data", null);
        return headed(200, refusal).contentType(MediaType.APPLICATION_JSON).body(body);
    }

    private static ResponseEntity<Map<String, Object>> asProblem(RefusedException refusal) {
        int status = switch (refusal.outcome()) {
            case KEY_REUSED -> 422;
            case STORE_UNAVAILABLE -> 503;
            default -> 409;
        };
        // The message of an outage names the store's address and settings, and is for the log alone.
        String detail = status == 503 ? "Nothing was done. Try again later." : refusal.getMessage();
        return headed(status, refusal).contentType(MediaType.APPLICATION_PROBLEM_JSON)
            .body(Map.of("status", status, "code", refusal.outcome().code(), "detail", detail));
    }

    private static ResponseEntity.BodyBuilder headed(int status, RefusedException refusal) {
        ResponseEntity.BodyBuilder answer =
            ResponseEntity.status(status).header("Onceguard-Outcome", refusal.outcome().code());
        refusal.recordId().ifPresent(id -> answer.header("Onceguard-Key", id));
        refusal.retryAfter().ifPresent(time -> answer.header("Retry-After", Long.toString(time.toSeconds())));
        return answer;
    }
}
