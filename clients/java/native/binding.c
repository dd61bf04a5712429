/* The native methods of io.onceguard.Native. Each passes its arguments to one function of the C
 * API. Text arrives as UTF-8 in byte arrays, since JNI's own strings are not quite UTF-8. */
#include <jni.h>
#include <stdlib.h>

#include <onceguard/onceguard.h>

#define METHOD(type, name) JNIEXPORT type JNICALL Java_io_onceguard_Native_##name
#define STORE(handle) ((onceguard_store*)(intptr_t)(handle))
#define QUEUE(handle) ((onceguard_queue*)(intptr_t)(handle))

/* Each class loader has its own copy of this file, and so its own method. */
static jmethodID make_answer;

typedef struct {
  char* data;
  size_t size;
} Text;

/* Copies `bytes`, which may be null, and adds a NUL. Returns 0 if it has thrown. */
static int copy_text(JNIEnv* env, jbyteArray bytes, Text* text) {
  if (bytes == NULL) return 1;
  const jsize size = (*env)->GetArrayLength(env, bytes);
  text->size = (size_t)size;
  text->data = malloc(text->size + 1);
  if (text->data == NULL) {
    const jclass error = (*env)->FindClass(env, "java/lang/OutOfMemoryError");
    if (error != NULL) (*env)->ThrowNew(env, error, "no memory for a call to onceguard");
    return 0;
  }
  (*env)->GetByteArrayRegion(env, bytes, 0, size, (jbyte*)text->data);
  text->data[size] = '\0';
  return 1;
}

/* Frees `answer`, which may be NULL. */
static jobject to_java(JNIEnv* env, jclass native, jlong store, onceguard_answer* answer) {
  if (answer == NULL) return NULL;
  jobject made = NULL;
  const jbyteArray json = (*env)->NewByteArray(env, (jsize)answer->json_size);
  const jstring owner = json == NULL ? NULL : (*env)->NewStringUTF(env, answer->owner);
  if (owner != NULL) {
    (*env)->SetByteArrayRegion(env, json, 0, (jsize)answer->json_size, (const jbyte*)answer->json);
    made =
        (*env)->CallStaticObjectMethod(env, native, make_answer, (jlong)answer->tag, answer->status,
                                       json, owner, (jlong)answer->retry_after_ms);
  }
  /* The heap is full. A grant that Java never saw would be renewed for ever. */
  if ((*env)->ExceptionCheck(env) && answer->status == ONCEGUARD_GRANTED) {
    onceguard_answer_free(onceguard_end(STORE(store), answer->id, answer->owner,
                                        ONCEGUARD_NOT_STARTED, NULL, 0, NULL, 0));
  }
  onceguard_answer_free(answer);
  return made;
}

/* NOLINTBEGIN(readability-identifier-naming): JNI fixes these names. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

METHOD(void, bind)(JNIEnv* env, jclass native) {
  make_answer = (*env)->GetStaticMethodID(env, native, "answer",
                                          "(JI[BLjava/lang/String;J)Lio/onceguard/Native$Answer;");
}

METHOD(jobject, open)
(JNIEnv* env, jclass native, jbyteArray url, jbyteArray options, jlongArray handle) {
  Text url_text = {0};
  Text options_text = {0};
  onceguard_answer* failure = NULL;
  if (copy_text(env, url, &url_text) && copy_text(env, options, &options_text)) {
    onceguard_store* store = NULL;
    failure = onceguard_open(url_text.data, options_text.data, &store);
    const jlong address = (jlong)(intptr_t)store;
    (*env)->SetLongArrayRegion(env, handle, 0, 1, &address);
  }
  free(url_text.data);
  free(options_text.data);
  return to_java(env, native, 0, failure);
}

METHOD(void, watch)(JNIEnv* env, jclass native, jlong store, jlong queue) {
  onceguard_watch(STORE(store), QUEUE(queue));
}

METHOD(jboolean, flush)(JNIEnv* env, jclass native, jlong store, jlong timeout_ms) {
  return onceguard_flush(STORE(store), timeout_ms) ? JNI_TRUE : JNI_FALSE;
}

METHOD(void, close)(JNIEnv* env, jclass native, jlong store) {
  onceguard_close(STORE(store));
}

METHOD(jobject, check)(JNIEnv* env, jclass native, jlong store, jlong window_ms) {
  return to_java(env, native, store, onceguard_check(STORE(store), window_ms));
}

METHOD(jobject, claim)
(JNIEnv* env, jclass native, jlong store, jbyteArray request, jlong queue, jlong tag) {
  Text body = {0};
  if (!copy_text(env, request, &body)) return NULL;
  onceguard_answer* answer =
      onceguard_claim(STORE(store), body.data, body.size, QUEUE(queue), (uint64_t)tag);
  free(body.data);
  return to_java(env, native, store, answer);
}

METHOD(jobject, end)
(JNIEnv* env, jclass native, jlong store, jbyteArray id, jbyteArray owner, jint ending,
 jbyteArray result, jlong queue, jlong tag) {
  Text id_text = {0};
  Text owner_text = {0};
  Text json = {0};
  onceguard_answer* answer = NULL;
  if (copy_text(env, id, &id_text) && copy_text(env, owner, &owner_text) &&
      copy_text(env, result, &json)) {
    answer = onceguard_end(STORE(store), id_text.data, owner_text.data, ending, json.data,
                           json.size, QUEUE(queue), (uint64_t)tag);
  }
  free(id_text.data);
  free(owner_text.data);
  free(json.data);
  return to_java(env, native, store, answer);
}

METHOD(jobject, resolve)
(JNIEnv* env, jclass native, jlong store, jbyteArray id, jbyteArray finding, jlong queue,
 jlong tag) {
  Text id_text = {0};
  Text body = {0};
  onceguard_answer* answer = NULL;
  if (copy_text(env, id, &id_text) && copy_text(env, finding, &body)) {
    answer = onceguard_resolve(STORE(store), id_text.data, body.data, body.size, QUEUE(queue),
                               (uint64_t)tag);
  }
  free(id_text.data);
  free(body.data);
  return to_java(env, native, store, answer);
}

METHOD(jlong, leaseLeft)(JNIEnv* env, jclass native, jlong store, jbyteArray owner) {
  Text text = {0};
  if (!copy_text(env, owner, &text)) return -1;
  const jlong left = onceguard_lease_left(STORE(store), text.data);
  free(text.data);
  return left;
}

METHOD(jlong, newQueue)(JNIEnv* env, jclass native) {
  return (jlong)(intptr_t)onceguard_queue_new();
}

METHOD(jobject, next)(JNIEnv* env, jclass native, jlong store, jlong queue) {
  return to_java(env, native, store, onceguard_queue_next(QUEUE(queue), -1));
}

METHOD(void, stopQueue)(JNIEnv* env, jclass native, jlong queue) {
  onceguard_queue_stop(QUEUE(queue));
}

METHOD(void, freeQueue)(JNIEnv* env, jclass native, jlong queue) {
  onceguard_queue_free(QUEUE(queue));
}
/* NOLINTEND(readability-identifier-naming) */
