#include "python/interpreter.h"

#include <dlfcn.h>
#include <limits.h>

static PyObject *script;

PyObject *python_script(void)
{
    return script;
}

void python_explain(wb_error *error)
{
    PyObject *type;
    PyObject *value;
    PyObject *trace;
    PyErr_Fetch(&type, &value, &trace);
    PyErr_NormalizeException(&type, &value, &trace);
    if (value != NULL && trace != NULL) {
        PyException_SetTraceback(value, trace);
    }
    PyObject *line = value != NULL ? PyObject_CallMethod(script, "explain", "(O)", value) : NULL;
    const char *text = line != NULL ? PyUnicode_AsUTF8(line) : NULL;
    snprintf(error->text, WB_ERROR_MAX, "%s",
             text != NULL ? text : "an exception that cannot be shown");
    PyErr_Clear();
    Py_XDECREF(line);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(trace);
}

static PyStatus initialise(void)
{
    PyPreConfig early;
    PyPreConfig_InitPythonConfig(&early);
#ifdef WB_SANITISED
    early.allocator = PYMEM_ALLOCATOR_MALLOC; /* the leak checker cannot see into Python's own */
#endif
    PyStatus status = Py_PreInitialize(&early);
    if (PyStatus_Exception(status)) {
        return status;
    }
    /* Python finds its library, and a virtual environment, from where its program is. */
    char program[PATH_MAX] = WB_PYTHON_PROGRAM;
    const char *environment = getenv("VIRTUAL_ENV");
    if (environment != NULL) {
        snprintf(program, sizeof program, "%s/bin/python%d.%d", environment, PY_MAJOR_VERSION,
                 PY_MINOR_VERSION);
    }
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    config.install_signal_handlers = 0;
    config.buffered_stdio = 0;
    config.write_bytecode = 0;
    status = PyConfig_SetBytesString(&config, &config.program_name,
                                     access(program, X_OK) == 0 ? program : WB_PYTHON_PROGRAM);
    if (!PyStatus_Exception(status)) {
        status = Py_InitializeFromConfig(&config);
    }
    PyConfig_Clear(&config);
    return status;
}

/* It lies beside this library, under the same name. */
static PyObject *run_script(void)
{
    Dl_info self;
    char path[PATH_MAX];
    dladdr(&script, &self);
    snprintf(path, sizeof path, "%.*s.py", (int)(strlen(self.dli_fname) - strlen(".so")),
             self.dli_fname);
    PyObject *machinery = PyImport_ImportModule("importlib.machinery");
    PyObject *name = PyUnicode_DecodeFSDefault(path);
    PyObject *loader = machinery != NULL && name != NULL
                           ? PyObject_CallMethod(machinery, "SourceFileLoader", "sO", "host", name)
                           : NULL;
    PyObject *code = loader != NULL ? PyObject_CallMethod(loader, "get_code", "s", "host") : NULL;
    PyObject *module =
        code != NULL ? PyImport_ExecCodeModuleEx("wirebench_host", code, path) : NULL;
    Py_XDECREF(code);
    Py_XDECREF(loader);
    Py_XDECREF(name);
    Py_XDECREF(machinery);
    return module;
}

wb_status python_start(wb_error *error)
{
    if (Py_IsInitialized()) {
        snprintf(error->text, WB_ERROR_MAX, "this process has loaded a Python file already");
        return WB_BAD_INPUT;
    }
    const PyStatus status = initialise();
    if (PyStatus_Exception(status)) {
        snprintf(error->text, WB_ERROR_MAX, "Python does not start: %s",
                 status.err_msg != NULL ? status.err_msg : "no cause is given");
        return WB_BAD_INPUT;
    }
    script = run_script();
    if (script == NULL) {
        PyErr_Print();
        snprintf(error->text, WB_ERROR_MAX, "python-host.py does not run; install wirebench again");
    }
    PyEval_SaveThread();
    return script != NULL ? WB_OK : WB_BAD_INPUT;
}
