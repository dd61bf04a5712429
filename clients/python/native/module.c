/* onceguard._native: the C API as Python functions. _native.pyi gives their signatures.
 *
 * Stores and queues are capsules, so none is freed while a call uses it. A function that may wait
 * lets go of the GIL. */
#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <onceguard/onceguard.h>

static const char store_name[] = "onceguard.store";
static const char queue_name[] = "onceguard.queue";

static void close_store(PyObject* capsule) {
  onceguard_store* store = PyCapsule_GetPointer(capsule, store_name);
  PyThreadState* thread = PyEval_SaveThread();
  onceguard_close(store);
  PyEval_RestoreThread(thread);
}

static void free_queue(PyObject* capsule) {
  onceguard_queue_free(PyCapsule_GetPointer(capsule, queue_name));
}

static int as_store(PyObject* capsule, onceguard_store** store) {
  *store = PyCapsule_GetPointer(capsule, store_name);
  return *store != NULL;
}

static int as_queue(PyObject* capsule, onceguard_queue** queue) {
  *queue = PyCapsule_GetPointer(capsule, queue_name);
  return *queue != NULL;
}

static int as_queue_or_none(PyObject* capsule, onceguard_queue** queue) {
  return capsule == Py_None || as_queue(capsule, queue);
}

/* Frees the answer. */
static PyObject* to_tuple(onceguard_answer* answer) {
  if (answer == NULL) return Py_NewRef(Py_None);
  PyObject* tuple =
      Py_BuildValue("issy#LK", answer->status, answer->id, answer->owner, answer->json,
                    (Py_ssize_t)answer->json_size, (long long)answer->retry_after_ms,
                    (unsigned long long)answer->tag);
  onceguard_answer_free(answer);
  return tuple;
}

static PyObject* open_store(PyObject* Py_UNUSED(module), PyObject* arguments) {
  const char* url = NULL;
  const char* options = NULL;
  if (!PyArg_ParseTuple(arguments, "sy", &url, &options)) return NULL;
  onceguard_store* store = NULL;
  PyThreadState* thread = PyEval_SaveThread();
  onceguard_answer* failure = onceguard_open(url, options, &store);
  PyEval_RestoreThread(thread);
  if (failure != NULL) return to_tuple(failure);
  PyObject* capsule = PyCapsule_New(store, store_name, close_store);
  if (capsule == NULL) onceguard_close(store);
  return capsule;
}

static PyObject* watch(PyObject* Py_UNUSED(module), PyObject* arguments) {
  onceguard_store* store = NULL;
  onceguard_queue* queue = NULL;
  if (!PyArg_ParseTuple(arguments, "O&O&", as_store, &store, as_queue_or_none, &queue)) return NULL;
  onceguard_watch(store, queue);
  return Py_NewRef(Py_None);
}

static PyObject* is_flushed(PyObject* Py_UNUSED(module), PyObject* capsule) {
  onceguard_store* store = NULL;
  return as_store(capsule, &store) ? PyBool_FromLong(onceguard_flush(store, 0)) : NULL;
}

static PyObject* claim(PyObject* Py_UNUSED(module), PyObject* arguments) {
  onceguard_store* store = NULL;
  const char* request = NULL;
  Py_ssize_t size = 0;
  onceguard_queue* queue = NULL;
  unsigned long long tag = 0;
  if (!PyArg_ParseTuple(arguments, "O&y#|O&K", as_store, &store, &request, &size, as_queue, &queue,
                        &tag)) {
    return NULL;
  }
  PyThreadState* thread = PyEval_SaveThread();
  onceguard_answer* answer = onceguard_claim(store, request, (size_t)size, queue, tag);
  PyEval_RestoreThread(thread);
  /* A signal's handler may raise, as Celery's time limit does. If it did so once this has returned,
   * nobody would end the claim, and its lease would be renewed for ever. */
  if (answer != NULL && answer->status == ONCEGUARD_GRANTED && PyErr_CheckSignals() != 0) {
    thread = PyEval_SaveThread();
    onceguard_answer_free(
        onceguard_end(store, answer->id, answer->owner, ONCEGUARD_NOT_STARTED, NULL, 0, NULL, 0));
    onceguard_answer_free(answer);
    PyEval_RestoreThread(thread);
    return NULL;
  }
  return to_tuple(answer);
}

static PyObject* end(PyObject* Py_UNUSED(module), PyObject* arguments) {
  onceguard_store* store = NULL;
  const char* id = NULL;
  const char* owner = NULL;
  int ending = 0;
  const char* result = NULL;
  Py_ssize_t size = 0;
  onceguard_queue* queue = NULL;
  unsigned long long tag = 0;
  if (!PyArg_ParseTuple(arguments, "O&ssiz#|O&K", as_store, &store, &id, &owner, &ending, &result,
                        &size, as_queue, &queue, &tag)) {
    return NULL;
  }
  PyThreadState* thread = PyEval_SaveThread();
  onceguard_answer* answer =
      onceguard_end(store, id, owner, ending, result, (size_t)size, queue, tag);
  PyEval_RestoreThread(thread);
  return to_tuple(answer);
}

static PyObject* resolve(PyObject* Py_UNUSED(module), PyObject* arguments) {
  onceguard_store* store = NULL;
  const char* id = NULL;
  const char* finding = NULL;
  Py_ssize_t size = 0;
  onceguard_queue* queue = NULL;
  unsigned long long tag = 0;
  if (!PyArg_ParseTuple(arguments, "O&sy#|O&K", as_store, &store, &id, &finding, &size, as_queue,
                        &queue, &tag)) {
    return NULL;
  }
  PyThreadState* thread = PyEval_SaveThread();
  onceguard_answer* answer = onceguard_resolve(store, id, finding, (size_t)size, queue, tag);
  PyEval_RestoreThread(thread);
  return to_tuple(answer);
}

static PyObject* lease_left(PyObject* Py_UNUSED(module), PyObject* arguments) {
  onceguard_store* store = NULL;
  const char* owner = NULL;
  if (!PyArg_ParseTuple(arguments, "O&s", as_store, &store, &owner)) return NULL;
  return PyLong_FromLongLong(onceguard_lease_left(store, owner));
}

static PyObject* new_queue(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(arguments)) {
  onceguard_queue* queue = onceguard_queue_new();
  if (queue == NULL) return PyErr_SetFromErrno(PyExc_OSError);
  PyObject* capsule = PyCapsule_New(queue, queue_name, free_queue);
  if (capsule == NULL) onceguard_queue_free(queue);
  return capsule;
}

static PyObject* descriptor(PyObject* Py_UNUSED(module), PyObject* capsule) {
  onceguard_queue* queue = NULL;
  return as_queue(capsule, &queue) ? PyLong_FromLong(onceguard_queue_fd(queue)) : NULL;
}

static PyObject* take(PyObject* Py_UNUSED(module), PyObject* capsule) {
  onceguard_queue* queue = NULL;
  return as_queue(capsule, &queue) ? to_tuple(onceguard_queue_next(queue, 0)) : NULL;
}

static PyObject* wait_for_next(PyObject* Py_UNUSED(module), PyObject* capsule) {
  onceguard_queue* queue = NULL;
  if (!as_queue(capsule, &queue)) return NULL;
  PyThreadState* thread = PyEval_SaveThread();
  onceguard_answer* answer = onceguard_queue_next(queue, -1);
  PyEval_RestoreThread(thread);
  return to_tuple(answer);
}

static PyObject* stop(PyObject* Py_UNUSED(module), PyObject* capsule) {
  onceguard_queue* queue = NULL;
  if (!as_queue(capsule, &queue)) return NULL;
  onceguard_queue_stop(queue);
  return Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"open_store", open_store, METH_VARARGS, NULL},
    {"watch", watch, METH_VARARGS, NULL},
    {"is_flushed", is_flushed, METH_O, NULL},
    {"claim", claim, METH_VARARGS, NULL},
    {"end", end, METH_VARARGS, NULL},
    {"resolve", resolve, METH_VARARGS, NULL},
    {"lease_left", lease_left, METH_VARARGS, NULL},
    {"new_queue", new_queue, METH_NOARGS, NULL},
    {"descriptor", descriptor, METH_O, NULL},
    {"take", take, METH_O, NULL},
    {"wait_for_next", wait_for_next, METH_O, NULL},
    {"stop", stop, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "onceguard._native",
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__native(void) {
  return PyModuleDef_Init(&definition);
}
