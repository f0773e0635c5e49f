/* The embedded interpreter, and script.py in it. It is never finalised: a worker just ends. */
#ifndef WB_PLUGINS_PYTHON_INTERPRETER_H
#define WB_PLUGINS_PYTHON_INTERPRETER_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <wirebench/transport.h>

/* Starts it, once for a process, and leaves the interpreter's lock free. */
wb_status python_start(wb_error *error);

/* The rest needs the lock. */

/* The module script.py. */
PyObject *python_script(void);

/* Takes the pending exception, prints its traceback, and leaves one line about it in `error`. */
void python_explain(wb_error *error);

#endif
