// GLib without GIO, which the server has no use for.
#include <glib.h>
