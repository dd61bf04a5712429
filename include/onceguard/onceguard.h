/* The C API: the claims API's operations, in your own process. docs/reference/c-api.md has an
 * example, and docs/reference/claims-api.md gives the JSON of requests and answers.
 *
 * Conventions:
 *
 * - Text is UTF-8. It ends with a NUL, unless a size goes with it. Arguments are copied before a
 *   function returns. A pointer may be NULL only where its comment says so.
 * - Every function may be called from any thread, but nothing may use a store or a queue during or
 *   after the call that frees it.
 * - An operation takes a `queue` and a `tag`. With a NULL queue, it blocks and returns its answer.
 *   With a queue, it never blocks and returns NULL, and its one answer arrives there with that tag.
 *   Only when there is no memory to queue an answer does it return one instead.
 * - Every failure is an answer. Free each answer with onceguard_answer_free().
 * - The library never calls your code, installs no signal handler and raises no signal.
 * - After fork(), the child may go on using a store, which then connects anew. Only the parent
 *   renews its claims. A queue does not carry over: the child may only free it.
 */
#ifndef ONCEGUARD_ONCEGUARD_H
#define ONCEGUARD_ONCEGUARD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct onceguard_store onceguard_store;
typedef struct onceguard_queue onceguard_queue;

/* An answer's status. From 200 on, it is the status that the claims API gives. */
enum {
  ONCEGUARD_LEASE_LOST = 1, /* An event: another attempt may take over the claim of `owner`. */
  ONCEGUARD_LOG = 2,        /* An event: `json` is {"level", "message"}. */
  ONCEGUARD_DONE = 200,     /* The work was done before. */
  ONCEGUARD_GRANTED = 201,  /* Do the work, and then call onceguard_end(). */
  ONCEGUARD_OK = 204,
  ONCEGUARD_INVALID = 400,
  ONCEGUARD_NOT_FOUND = 404,
  ONCEGUARD_REFUSED = 409, /* `code` is in_flight, outcome_unknown, not_owner and so on. */
  ONCEGUARD_TOO_LARGE = 413,
  ONCEGUARD_KEY_REUSED = 422,
  ONCEGUARD_FAILED = 500, /* The store cannot be opened or used as it is set up. */
  ONCEGUARD_STORE_UNAVAILABLE = 503
};

/* No text in it is NULL. What does not apply is empty. */
typedef struct onceguard_answer {
  uint64_t tag;
  int status;
  /* The body that the claims API would send, with a NUL after it. */
  const char* json;
  size_t json_size;
  /* The fields of the body that most callers need, so that they need not parse it. */
  const char* id;
  const char* owner;
  const char* step_key;
  const char* code;
  const char* detail; /* The body's `reason` if it has one, and otherwise its `detail`. */
  const char* result; /* JSON, or empty if no result was kept. */
  size_t result_size;
  /* What the claims API would send as Retry-After, or 0. */
  int64_t retry_after_ms;
} onceguard_answer;

/* `answer` may be NULL. */
void onceguard_answer_free(onceguard_answer* answer);

/* Such as "0.2.0". */
const char* onceguard_version(void);

/* Stores */

/* Opens the store that `url` names, as the gateway does, and blocks while it does so. `options` is
 * NULL, or a JSON object with any of "namespace", "former_namespace", "encryption_keys" and
 * "close_timeout". Returns NULL and sets `*store`, or returns why it cannot. A server that is down
 * is no such error: the store connects when it can. */
onceguard_answer* onceguard_open(const char* url, const char* options, onceguard_store** store);

/* Asks the store, and blocks for that. The status is ONCEGUARD_OK if it answers and can keep
 * records for `window_ms`, ONCEGUARD_FAILED if it says that it may forget them, and otherwise
 * ONCEGUARD_STORE_UNAVAILABLE. */
onceguard_answer* onceguard_check(onceguard_store* store, int64_t window_ms);

/* Sends the store's events to `queue`, with the tag 0, or stops that if it is NULL. While no store
 * is watched, log lines go to standard error. */
void onceguard_watch(onceguard_store* store, onceguard_queue* queue);

/* Waits until every ending is written, but no longer than `timeout_ms`. Returns 1 if they are, and
 * otherwise 0. Call it before a process exits without closing its store. */
int onceguard_flush(onceguard_store* store, int64_t timeout_ms);

/* Answers the operations that still wait, holds the keys of claims that were not ended, flushes,
 * and stops the store's threads. `store` may be NULL. */
void onceguard_close(onceguard_store* store);

/* Operations */

/* `request` is the body of POST /v1/claims. The library renews a granted claim's lease until
 * onceguard_end(), and withdraws a claim whose answer was lost, so send no `nonce`. */
onceguard_answer* onceguard_claim(onceguard_store* store, const char* request, size_t request_size,
                                  onceguard_queue* queue, uint64_t tag);

enum {
  ONCEGUARD_COMPLETE = 0,   /* The work is done. */
  ONCEGUARD_RELEASE = 1,    /* It had no effect, so the key is free. */
  ONCEGUARD_ABANDON = 2,    /* It may have happened, so the key is held. */
  ONCEGUARD_NOT_STARTED = 3 /* It never began, so the key is as it was. */
};

/* Says how the work of a granted claim ended. `result` is NULL, or up to 1 MiB of JSON for
 * ONCEGUARD_COMPLETE. After ONCEGUARD_STORE_UNAVAILABLE, the library goes on trying by itself.
 * After ONCEGUARD_INVALID or ONCEGUARD_TOO_LARGE, the claim is still yours to end. */
onceguard_answer* onceguard_end(onceguard_store* store, const char* id, const char* owner,
                                int ending, const char* result, size_t result_size,
                                onceguard_queue* queue, uint64_t tag);

/* `finding` is the body of POST /v1/claims/{id}/resolve. */
onceguard_answer* onceguard_resolve(onceguard_store* store, const char* id, const char* finding,
                                    size_t finding_size, onceguard_queue* queue, uint64_t tag);

/* For how many more milliseconds no other attempt can take the claim over. It is 0 while renewals
 * are overdue, and -1 once the claim is lost or ended. It does not ask the store. */
int64_t onceguard_lease_left(onceguard_store* store, const char* owner);

/* Queues, for callers that must not block. One queue can serve several stores. */

/* Returns NULL if the process has no memory or file descriptor left. */
onceguard_queue* onceguard_queue_new(void);

/* A descriptor for your event loop. It is readable while the queue has an answer, or is stopped.
 * Do not read it or close it. */
int onceguard_queue_fd(const onceguard_queue* queue);

/* Takes the next answer. Waits up to `timeout_ms` for one, or without end if that is negative.
 * Returns NULL if there is none. */
onceguard_answer* onceguard_queue_next(onceguard_queue* queue, int64_t timeout_ms);

/* From now on, onceguard_queue_next() does not wait, on any thread. */
void onceguard_queue_stop(onceguard_queue* queue);

/* Grants that were not taken, or that arrive later, are ended as not started. `queue` may be
 * NULL. */
void onceguard_queue_free(onceguard_queue* queue);

#ifdef __cplusplus
}
#endif

#endif
