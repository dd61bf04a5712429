/* Binds onceguard's C API to Node. src/node/addon.js gives the types of these functions.
 *
 * Operations go through a queue whose descriptor the event loop watches, so none of them blocks.
 * Opening and closing a store run on libuv's pool. Nothing here is shared between Node's threads.
 */
#define NAPI_VERSION 8

#include <node_api.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include <onceguard/onceguard.h>

/* More answers than this wait for the loop's next turn, so that its other work goes on. */
enum { ANSWERS_PER_TURN = 256 };

/* A grant whose work has not begun. A worker thread may be terminated at any line of JavaScript, so
 * only this file can still give the grant back then. */
typedef struct Unused {
  onceguard_answer* grant;
  struct Unused* next;
} Unused;

/* An open store, with the way back to JavaScript. */
typedef struct {
  napi_env env;
  onceguard_store* store; /* NULL once it is closed. */
  onceguard_queue* queue;
  Unused* unused;
  uv_poll_t* poll;
  napi_ref on_answer;
  napi_async_context context;
  napi_async_cleanup_hook_handle cleanup;
  int owners; /* The JavaScript value and the poll, which end in either order. */
} Engine;

static void disown(Engine* engine) {
  if (--engine->owners == 0) free(engine);
}

/* Arguments */

static const char* const no_memory = "onceguard has no memory left.";

static napi_value fail(napi_env env, const char* message) {
  napi_throw_error(env, NULL, message);
  return NULL;
}

typedef struct {
  char* data; /* NULL if the value is no string, or memory has run out. */
  size_t size;
} Text;

static Text text_of(napi_env env, napi_value value) {
  Text text = {NULL, 0};
  if (napi_get_value_string_utf8(env, value, NULL, 0, &text.size) != napi_ok) return text;
  text.data = malloc(text.size + 1);
  if (text.data != NULL) napi_get_value_string_utf8(env, value, text.data, text.size + 1, NULL);
  return text;
}

static int64_t integer_of(napi_env env, napi_value value) {
  int64_t integer = 0;
  napi_get_value_int64(env, value, &integer);
  return integer;
}

/* Reads a call's arguments, of which the first is an engine. Throws if that is closed. */
static Engine* engine_in(napi_env env, napi_callback_info call, size_t count, napi_value* args) {
  Engine* engine = NULL;
  napi_get_cb_info(env, call, &count, args, NULL, NULL);
  napi_get_value_external(env, args[0], (void**)&engine);
  if (engine != NULL && engine->store != NULL) return engine;
  fail(env, "The onceguard store is closed.");
  return NULL;
}

/* Unused grants */

/* Takes the answer over if it returns true. */
static bool keep_if_grant(Engine* engine, onceguard_answer* answer) {
  Unused* entry = answer->status == ONCEGUARD_GRANTED ? malloc(sizeof *entry) : NULL;
  if (entry == NULL) return false;
  *entry = (Unused){answer, engine->unused};
  engine->unused = entry;
  return true;
}

static void remove_unused(Unused** link) {
  Unused* entry = *link;
  *link = entry->next;
  onceguard_answer_free(entry->grant);
  free(entry);
}

static void mark_used(Engine* engine, const char* owner) {
  Unused** link = &engine->unused;
  while (*link != NULL && strcmp((*link)->grant->owner, owner) != 0) link = &(*link)->next;
  if (*link != NULL) remove_unused(link);
}

static void give_back_unused(Engine* engine) {
  while (engine->unused != NULL) {
    const onceguard_answer* grant = engine->unused->grant;
    onceguard_answer_free(onceguard_end(engine->store, grant->id, grant->owner,
                                        ONCEGUARD_NOT_STARTED, NULL, 0, engine->queue, 0));
    remove_unused(&engine->unused);
  }
}

/* Answers */

/* The work of a grant may begin, and so free `answer`, as soon as JavaScript is called. */
static void deliver(Engine* engine, const onceguard_answer* answer) {
  napi_env env = engine->env;
  napi_handle_scope handles = NULL;
  napi_callback_scope scope = NULL;
  napi_value function = NULL;
  napi_value receiver = NULL;
  napi_value args[4] = {NULL};
  const bool is_lost = answer->status == ONCEGUARD_LEASE_LOST;
  napi_open_handle_scope(env, &handles);
  if (napi_get_reference_value(env, engine->on_answer, &function) == napi_ok &&
      napi_get_undefined(env, &receiver) == napi_ok &&
      napi_create_int64(env, (int64_t)answer->tag, &args[0]) == napi_ok &&
      napi_create_int32(env, answer->status, &args[1]) == napi_ok &&
      napi_create_string_utf8(env, is_lost ? answer->owner : answer->json,
                              is_lost ? NAPI_AUTO_LENGTH : answer->json_size,
                              &args[2]) == napi_ok &&
      napi_create_int64(env, answer->retry_after_ms, &args[3]) == napi_ok &&
      napi_open_callback_scope(env, function, engine->context, &scope) == napi_ok) {
    napi_call_function(env, receiver, function, 4, args, NULL);
    napi_close_callback_scope(env, scope);
  }
  napi_close_handle_scope(env, handles);
}

static void on_readable(uv_poll_t* poll, int status, int events) {
  (void)status;
  (void)events;
  Engine* engine = poll->data;
  for (int count = 0; count < ANSWERS_PER_TURN && engine->store != NULL; ++count) {
    onceguard_answer* answer = onceguard_queue_next(engine->queue, 0);
    if (answer == NULL) return;
    const bool is_kept = keep_if_grant(engine, answer);
    deliver(engine, answer);
    if (!is_kept) onceguard_answer_free(answer);
  }
}

/* Opening and closing */

static void on_poll_closed(uv_handle_t* poll) {
  Engine* engine = poll->data;
  free(poll);
  napi_async_destroy(engine->env, engine->context);
  napi_delete_reference(engine->env, engine->on_answer);
  napi_remove_async_cleanup_hook(engine->cleanup);
  disown(engine);
}

/* Returns the store, for the caller to close. The queue goes first, so that the grants which still
 * lie in it are given back, and not held. */
static onceguard_store* detach(Engine* engine) {
  onceguard_store* store = engine->store;
  if (store == NULL) return NULL;
  give_back_unused(engine);
  engine->store = NULL;
  uv_close((uv_handle_t*)engine->poll, on_poll_closed);
  onceguard_watch(store, NULL);
  onceguard_queue_free(engine->queue);
  return store;
}

/* A worker thread has ended, perhaps by terminate(), which runs no more JavaScript. */
static void on_thread_end(napi_async_cleanup_hook_handle cleanup, void* engine) {
  (void)cleanup;
  onceguard_close(detach(engine));
}

static void on_collected(napi_env env, void* engine, void* hint) {
  (void)env;
  (void)hint;
  disown(engine);
}

/* Takes the store and the function over, unless it returns NULL. */
static napi_value attach(napi_env env, onceguard_store* store, napi_ref on_answer) {
  napi_value value = NULL;
  napi_value name = NULL;
  uv_loop_t* loop = NULL;
  Engine* engine = calloc(1, sizeof *engine);
  if (engine == NULL || napi_create_external(env, engine, on_collected, NULL, &value) != napi_ok) {
    free(engine);
    return NULL;
  }
  engine->owners = 1;
  /* Only the running libuv knows the size of its handles. */
  engine->poll = malloc(uv_handle_size(UV_POLL));
  engine->queue = onceguard_queue_new();
  if (engine->poll == NULL || engine->queue == NULL ||
      napi_get_uv_event_loop(env, &loop) != napi_ok ||
      uv_poll_init(loop, engine->poll, onceguard_queue_fd(engine->queue)) != 0) {
    free(engine->poll);
    onceguard_queue_free(engine->queue);
    return NULL;
  }
  engine->env = env;
  engine->store = store;
  engine->on_answer = on_answer;
  engine->owners = 2;
  engine->poll->data = engine;
  napi_create_string_utf8(env, "onceguard", NAPI_AUTO_LENGTH, &name);
  napi_async_init(env, NULL, name, &engine->context);
  napi_add_async_cleanup_hook(env, on_thread_end, engine, &engine->cleanup);
  uv_poll_start(engine->poll, UV_READABLE, on_readable);
  uv_unref((uv_handle_t*)engine->poll);
  onceguard_watch(store, engine->queue);
  return value;
}

/* What runs on the pool. */
typedef struct {
  napi_async_work work;
  napi_deferred deferred;
  onceguard_store* store;
  /* Only for opening. */
  Text url;
  Text options;
  napi_ref on_answer;
  onceguard_answer* refusal;
} Job;

static void free_job(napi_env env, Job* job) {
  if (job->work != NULL) napi_delete_async_work(env, job->work);
  if (job->on_answer != NULL) napi_delete_reference(env, job->on_answer);
  onceguard_close(job->store);
  onceguard_answer_free(job->refusal);
  free(job->url.data);
  free(job->options.data);
  free(job);
}

static napi_value start(napi_env env, Job* job, napi_async_execute_callback run,
                        napi_async_complete_callback finish) {
  napi_value promise = NULL;
  napi_value name = NULL;
  if (napi_create_promise(env, &job->deferred, &promise) == napi_ok &&
      napi_create_string_utf8(env, "onceguard", NAPI_AUTO_LENGTH, &name) == napi_ok &&
      napi_create_async_work(env, NULL, name, run, finish, job, &job->work) == napi_ok &&
      napi_queue_async_work(env, job->work) == napi_ok) {
    return promise;
  }
  free_job(env, job);
  return fail(env, "onceguard cannot use Node's thread pool.");
}

static void run_open(napi_env env, void* data) {
  (void)env;
  Job* job = data;
  job->refusal = onceguard_open(job->url.data, job->options.data, &job->store);
}

static void finish_open(napi_env env, napi_status status, void* data) {
  (void)status;
  Job* job = data;
  napi_value value = job->store == NULL ? NULL : attach(env, job->store, job->on_answer);
  if (value != NULL) {
    job->store = NULL;
    job->on_answer = NULL;
  } else {
    const char* cause =
        job->refusal == NULL ? "no memory or file descriptor is left" : job->refusal->detail;
    napi_create_string_utf8(env, cause, NAPI_AUTO_LENGTH, &value);
  }
  napi_resolve_deferred(env, job->deferred, value);
  free_job(env, job);
}

static napi_value open_store(napi_env env, napi_callback_info call) {
  napi_value args[3];
  size_t count = 3;
  napi_get_cb_info(env, call, &count, args, NULL, NULL);
  Job* job = calloc(1, sizeof *job);
  if (job == NULL) return fail(env, no_memory);
  job->url = text_of(env, args[0]);
  job->options = text_of(env, args[1]);
  if (job->url.data == NULL || job->options.data == NULL ||
      napi_create_reference(env, args[2], 1, &job->on_answer) != napi_ok) {
    free_job(env, job);
    return fail(env, no_memory);
  }
  return start(env, job, run_open, finish_open);
}

static void run_close(napi_env env, void* data) {
  (void)env;
  Job* job = data;
  onceguard_close(job->store);
  job->store = NULL;
}

static void finish_close(napi_env env, napi_status status, void* data) {
  (void)status;
  Job* job = data;
  napi_value nothing = NULL;
  napi_get_undefined(env, &nothing);
  napi_resolve_deferred(env, job->deferred, nothing);
  free_job(env, job);
}

static napi_value close_store(napi_env env, napi_callback_info call) {
  napi_value args[1];
  Engine* engine = engine_in(env, call, 1, args);
  if (engine == NULL) return NULL;
  Job* job = calloc(1, sizeof *job);
  if (job == NULL) return fail(env, no_memory);
  job->store = detach(engine);
  return start(env, job, run_close, finish_close);
}

static napi_value close_now(napi_env env, napi_callback_info call) {
  napi_value args[1];
  Engine* engine = engine_in(env, call, 1, args);
  if (engine != NULL) onceguard_close(detach(engine));
  return NULL;
}

/* Operations. After the engine, each takes the tag of its answer. */

/* An operation returns its answer only if it has no memory to queue it. */
static void check_queued(napi_env env, onceguard_answer* returned) {
  if (returned != NULL) fail(env, no_memory);
  onceguard_answer_free(returned);
}

static napi_value claim(napi_env env, napi_callback_info call) {
  napi_value args[3];
  Engine* engine = engine_in(env, call, 3, args);
  if (engine == NULL) return NULL;
  const Text request = text_of(env, args[2]);
  if (request.data == NULL) return fail(env, no_memory);
  check_queued(env, onceguard_claim(engine->store, request.data, request.size, engine->queue,
                                    (uint64_t)integer_of(env, args[1])));
  free(request.data);
  return NULL;
}

static napi_value end(napi_env env, napi_callback_info call) {
  napi_value args[6];
  Engine* engine = engine_in(env, call, 6, args);
  if (engine == NULL) return NULL;
  const Text id = text_of(env, args[2]);
  const Text owner = text_of(env, args[3]);
  const Text result = text_of(env, args[5]);
  if (id.data != NULL && owner.data != NULL) {
    mark_used(engine, owner.data);
    check_queued(env,
                 onceguard_end(engine->store, id.data, owner.data, (int)integer_of(env, args[4]),
                               result.data, result.data == NULL ? 0 : result.size, engine->queue,
                               (uint64_t)integer_of(env, args[1])));
  } else {
    fail(env, no_memory);
  }
  free(id.data);
  free(owner.data);
  free(result.data);
  return NULL;
}

static napi_value resolve(napi_env env, napi_callback_info call) {
  napi_value args[4];
  Engine* engine = engine_in(env, call, 4, args);
  if (engine == NULL) return NULL;
  const Text id = text_of(env, args[2]);
  const Text finding = text_of(env, args[3]);
  if (id.data != NULL && finding.data != NULL) {
    check_queued(env, onceguard_resolve(engine->store, id.data, finding.data, finding.size,
                                        engine->queue, (uint64_t)integer_of(env, args[1])));
  } else {
    fail(env, no_memory);
  }
  free(id.data);
  free(finding.data);
  return NULL;
}

/* What is answered at once */

static napi_value begin_work(napi_env env, napi_callback_info call) {
  napi_value args[2];
  Engine* engine = engine_in(env, call, 2, args);
  if (engine == NULL) return NULL;
  const Text owner = text_of(env, args[1]);
  if (owner.data == NULL) return fail(env, no_memory);
  mark_used(engine, owner.data);
  free(owner.data);
  return NULL;
}

static napi_value lease_left(napi_env env, napi_callback_info call) {
  napi_value args[2];
  napi_value left = NULL;
  Engine* engine = engine_in(env, call, 2, args);
  if (engine == NULL) return NULL;
  const Text owner = text_of(env, args[1]);
  if (owner.data == NULL) return fail(env, no_memory);
  napi_create_int64(env, onceguard_lease_left(engine->store, owner.data), &left);
  free(owner.data);
  return left;
}

static napi_value is_flushed(napi_env env, napi_callback_info call) {
  napi_value args[1];
  napi_value answer = NULL;
  Engine* engine = engine_in(env, call, 1, args);
  if (engine != NULL) napi_get_boolean(env, onceguard_flush(engine->store, 0) == 1, &answer);
  return answer;
}

static napi_value keep_process(napi_env env, napi_callback_info call) {
  napi_value args[2];
  bool keeps = false;
  Engine* engine = engine_in(env, call, 2, args);
  if (engine == NULL) return NULL;
  napi_get_value_bool(env, args[1], &keeps);
  (keeps ? uv_ref : uv_unref)((uv_handle_t*)engine->poll);
  return NULL;
}

NAPI_MODULE_INIT() {
  static const napi_property_descriptor functions[] = {
      {.utf8name = "open", .method = open_store},
      {.utf8name = "close", .method = close_store},
      {.utf8name = "closeNow", .method = close_now},
      {.utf8name = "claim", .method = claim},
      {.utf8name = "end", .method = end},
      {.utf8name = "resolve", .method = resolve},
      {.utf8name = "beginWork", .method = begin_work},
      {.utf8name = "leaseLeft", .method = lease_left},
      {.utf8name = "isFlushed", .method = is_flushed},
      {.utf8name = "keepProcess", .method = keep_process},
  };
  napi_define_properties(env, exports, sizeof functions / sizeof *functions, functions);
  return exports;
}
