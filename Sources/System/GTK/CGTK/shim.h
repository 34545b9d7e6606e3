// The oldest versions that biod runs on, which are Debian 12's. What later ones deprecate is still there.
#define GDK_VERSION_MIN_REQUIRED GDK_VERSION_4_8
#define ADW_VERSION_MIN_REQUIRED ADW_VERSION_1_2

#include <adwaita.h>
#include <gdk/x11/gdkx.h>
