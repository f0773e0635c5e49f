/* Runs a transport that is a Python class. The interpreter's lock is free between calls, so that
 * a library's own Python threads go on while the harness waits. */
#include "python/interpreter.h"

#include "common/plugin.h"

#include <stdbool.h>

enum { CALIBRATION_BATCHES = 9, OPTIONS_MAX = 64 };

typedef struct endpoint {
    const wb_config *config;
    PyObject *object;
    /* Bound methods; the last three may be NULL. */
    PyObject *send;
    PyObject *receive;
    PyObject *ready;
    PyObject *flush;
    PyObject *close;
    Py_buffer lent;
    unsigned window_messages;
    int64_t interpreter_ns;
} endpoint;

static PyObject *transport_class;
static wb_transport table;

/* Takes what a method gave. False means "not now", and NULL an exception. */
static wb_status conclude(const endpoint *self, PyObject *result)
{
    if (result == NULL) {
        python_explain(self->config->error);
        return WB_FAILED;
    }
    const wb_status status = result == Py_False ? WB_AGAIN : WB_OK;
    Py_DECREF(result);
    return status;
}

static wb_status call_if_there(const endpoint *self, PyObject *method)
{
    if (method == NULL) {
        return WB_OK;
    }
    const PyGILState_STATE lock = PyGILState_Ensure();
    const wb_status status = conclude(self, PyObject_CallNoArgs(method));
    PyGILState_Release(lock);
    return status;
}

/* Takes over the argument, which is NULL if it could not be made. */
static PyObject *call_with(PyObject *method, PyObject *argument)
{
    PyObject *result = argument != NULL ? PyObject_CallOneArg(method, argument) : NULL;
    Py_XDECREF(argument);
    return result;
}

/* The script gets a copy, since a client that queues messages keeps them past the call. */
static wb_status host_send(void *opened, const void *bytes, size_t length)
{
    const endpoint *self = opened;
    const PyGILState_STATE lock = PyGILState_Ensure();
    const wb_status status =
        conclude(self, call_with(self->send, PyBytes_FromStringAndSize(bytes, (Py_ssize_t)length)));
    PyGILState_Release(lock);
    return status;
}

static wb_status host_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    const PyGILState_STATE lock = PyGILState_Ensure();
    PyBuffer_Release(&self->lent);
    PyObject *result = call_with(self->receive, PyFloat_FromDouble((double)timeout_ns / 1e9));
    wb_status status = WB_AGAIN;
    if (result == NULL) {
        status = conclude(self, NULL);
    } else if (result != Py_None && PyObject_GetBuffer(result, &self->lent, PyBUF_SIMPLE) == 0) {
        *message = (wb_message){self->lent.buf, (size_t)self->lent.len};
        status = WB_OK;
    } else if (result != Py_None) {
        PyErr_Clear();
        status = plugin_fail(self->config, WB_FAILED,
                             "receive() gave an object of type %s, and not bytes or None",
                             Py_TYPE(result)->tp_name);
    }
    Py_XDECREF(result);
    PyGILState_Release(lock);
    return status;
}

static PyObject *method_of(PyObject *object, const char *name)
{
    return PyObject_HasAttrString(object, name) ? PyObject_GetAttrString(object, name) : NULL;
}

/* These two need the lock. */
static void bind_methods(endpoint *self, PyObject *object)
{
    Py_INCREF(object);
    self->object = object;
    self->send = method_of(object, "send");
    self->receive = method_of(object, "receive");
    self->ready = method_of(object, "ready");
    self->flush = method_of(object, "flush");
    self->close = method_of(object, "close");
}

static void unbind_methods(endpoint *self)
{
    PyBuffer_Release(&self->lent);
    PyObject *const held[] = {self->send,  self->receive, self->ready,
                              self->flush, self->close,   self->object};
    for (size_t at = 0; at < PLUGIN_COUNT(held); at++) {
        Py_XDECREF(held[at]);
    }
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * PLUGIN_SECOND + now.tv_nsec;
}

/* What one message costs through methods that do nothing: the quickest of some batches. */
static wb_status time_calls(endpoint *empty, const void *bytes, int64_t *least_ns)
{
    const size_t length = empty->config->max_payload_bytes;
    const uint32_t count = plugin_messages_in(length, PLUGIN_MIB, 1, 200);
    wb_status status = WB_OK;
    *least_ns = INT64_MAX;
    for (int batch = 0; batch < CALIBRATION_BATCHES; batch++) {
        const int64_t start_ns = now_ns();
        for (uint32_t at = 0; status == WB_OK && at < count; at++) {
            status = host_send(empty, bytes, length);
            status = status == WB_OK ? host_receive(empty, &(wb_message){0}, 0) : status;
        }
        const int64_t each_ns = (now_ns() - start_ns) / (count > 0 ? count : 1);
        *least_ns = each_ns < *least_ns ? each_ns : *least_ns;
    }
    return status;
}

static wb_status measure_interpreter(const wb_config *config, int64_t *cost_ns)
{
    endpoint empty = {.config = config};
    PyGILState_STATE lock = PyGILState_Ensure();
    PyObject *object = PyObject_CallMethod(python_script(), "Empty", NULL);
    if (object != NULL) {
        bind_methods(&empty, object);
    }
    wb_status status = conclude(&empty, object);
    PyGILState_Release(lock);
    void *bytes = malloc(config->max_payload_bytes);
    if (bytes == NULL) {
        status = plugin_fail(config, WB_FAILED, "out of memory");
    } else if (status == WB_OK) {
        status = time_calls(&empty, memset(bytes, 1, config->max_payload_bytes), cost_ns);
    }
    free(bytes);
    lock = PyGILState_Ensure();
    unbind_methods(&empty);
    PyGILState_Release(lock);
    return status;
}

static PyObject *make_object(const wb_config *config)
{
    PyObject *values = PyList_New((Py_ssize_t)table.option_count);
    for (size_t at = 0; values != NULL && at < table.option_count; at++) {
        PyList_SetItem(values, (Py_ssize_t)at, PyUnicode_DecodeFSDefault(config->options[at].text));
    }
    return PyObject_CallMethod(python_script(), "make", "OIIIN{snsssNszsz}", transport_class,
                               config->role, config->pattern, config->wait, values,
                               "max_payload_bytes", (Py_ssize_t)config->max_payload_bytes, "run_id",
                               config->run_id, "scratch_dir",
                               PyUnicode_DecodeFSDefault(config->scratch_dir), "local_host",
                               config->local_host, "peer_host", config->peer_host);
}

static wb_status host_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    endpoint made = {.config = config};
    plugin_keep_freed_memory(config);
    wb_status status = measure_interpreter(config, &made.interpreter_ns);
    if (status != WB_OK) {
        return status;
    }
    endpoint *self = malloc(sizeof *self);
    if (self == NULL) {
        return plugin_fail(config, WB_FAILED, "out of memory");
    }
    const PyGILState_STATE lock = PyGILState_Ensure();
    PyObject *result = make_object(config);
    PyObject *object;
    const char *own;
    if (result != NULL && PyArg_ParseTuple(result, "OsI", &object, &own, &made.window_messages)) {
        snprintf(address, WB_ADDRESS_MAX, "%s", own);
        bind_methods(&made, object);
        *self = made;
        *opened = self;
    } else {
        status = conclude(&made, NULL);
        free(self);
    }
    Py_XDECREF(result);
    PyGILState_Release(lock);
    return status;
}

static wb_status host_connect(void *opened, const char *address)
{
    const endpoint *self = opened;
    const PyGILState_STATE lock = PyGILState_Ensure();
    const wb_status status =
        conclude(self, PyObject_CallMethod(self->object, "connect", "s", address));
    PyGILState_Release(lock);
    return status == WB_AGAIN ? WB_OK : status;
}

/* Unlike send(), it answers a question, so None and 0 mean "no". */
static wb_status host_ready(void *opened)
{
    const endpoint *self = opened;
    if (self->ready == NULL) {
        return WB_OK;
    }
    const PyGILState_STATE lock = PyGILState_Ensure();
    PyObject *answer = PyObject_CallNoArgs(self->ready);
    const int truth = answer != NULL ? PyObject_IsTrue(answer) : -1;
    const wb_status status = conclude(self, truth >= 0 ? PyBool_FromLong(truth) : NULL);
    Py_XDECREF(answer);
    PyGILState_Release(lock);
    return status;
}

static wb_status host_flush(void *opened)
{
    return call_if_there(opened, ((endpoint *)opened)->flush);
}

static void host_traits(void *opened, wb_traits *traits)
{
    traits->window_messages = ((endpoint *)opened)->window_messages;
}

static void host_describe(void *opened, const wb_describer *describer)
{
    const endpoint *self = opened;
    /* Counters are added up over ends and rounds, so their quotient is the mean. */
    describer->counter(describer->context, "interpreter_total_ns", (uint64_t)self->interpreter_ns);
    describer->counter(describer->context, "interpreter_timings", 1);
    const PyGILState_STATE lock = PyGILState_Ensure();
    PyObject *pairs = PyObject_CallMethod(python_script(), "describe", "(O)", self->object);
    const char *key;
    const char *value;
    for (Py_ssize_t at = 0; pairs != NULL && at < PyList_Size(pairs) &&
                            PyArg_ParseTuple(PyList_GetItem(pairs, at), "ss", &key, &value);
         at++) {
        describer->text(describer->context, key, value);
    }
    if (PyErr_Occurred() != NULL) {
        wb_error error;
        python_explain(&error);
        describer->text(describer->context, "warning_script", error.text);
    }
    Py_XDECREF(pairs);
    PyGILState_Release(lock);
}

static void host_close(void *opened)
{
    endpoint *self = opened;
    const PyGILState_STATE lock = PyGILState_Ensure();
    /* First, since close() may free what was lent. */
    PyBuffer_Release(&self->lent);
    PyObject *result = self->close != NULL ? PyObject_CallNoArgs(self->close) : NULL;
    if (PyErr_Occurred() != NULL) {
        python_explain(&(wb_error){""}); /* an earlier cause of failure stays */
    }
    Py_XDECREF(result);
    unbind_methods(self);
    PyGILState_Release(lock);
    free(self);
}

static wb_transport table = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .no_send_reason = "a Python class is measured only with its ends in two processes",
    .open = host_open,
    .connect = host_connect,
    .ready = host_ready,
    .send = host_send,
    .flush = host_flush,
    .receive = host_receive,
    .traits = host_traits,
    .describe = host_describe,
    .close = host_close,
};

static bool fill_table(const char *path)
{
    static wb_option options[OPTIONS_MAX];
    static PyObject *facts; /* owns the texts that the table points to */
    PyObject *list;
    facts = PyObject_CallMethod(python_script(), "load", "(N)", PyUnicode_DecodeFSDefault(path));
    if (facts == NULL ||
        !PyArg_ParseTuple(facts, "OssIInO", &transport_class, &table.name, &table.summary,
                          &table.flags, &table.medium, &table.max_payload_bytes, &list)) {
        return false;
    }
    /* The harness refuses far fewer options than are cut off here. */
    table.options = options;
    for (Py_ssize_t at = 0; at < PyList_Size(list) && at < OPTIONS_MAX; at++) {
        wb_option *option = &options[table.option_count++];
        option->help = "an option of the Python class";
        if (!PyArg_ParseTuple(PyList_GetItem(list, at), "ss", &option->name,
                              &option->default_text)) {
            return false;
        }
    }
    return true;
}

/* What the registry calls for a file that ends in .py. NULL comes with a cause. */
__attribute__((visibility("default"))) const wb_transport *wirebench_load_script(const char *path,
                                                                                 wb_error *error);

const wb_transport *wirebench_load_script(const char *path, wb_error *error)
{
    if (python_start(error) != WB_OK) {
        return NULL;
    }
    const PyGILState_STATE lock = PyGILState_Ensure();
    const bool filled = fill_table(path);
    if (!filled) {
        python_explain(error);
    }
    PyGILState_Release(lock);
    return filled ? &table : NULL;
}
