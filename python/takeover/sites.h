/* The places in NumPy's objects through which its calls pass, and at which Tenon can take them. */
#ifndef TENON_PYTHON_TAKEOVER_SITES_H
#define TENON_PYTHON_TAKEOVER_SITES_H

#include "core/base.h"

tn_function tn_set_hook, tn_remove_hook, tn_watch_hooks;

#endif
