// The kernel's events are packed unions, which Swift cannot read.
#include <errno.h>
#include <linux/uhid.h>
#include <string.h>
#include <unistd.h>

static inline long uhid_create_usb(int device, const char *name, const char *serial, const void *descriptor,
                                   unsigned char size) {
  struct uhid_event event = {.type = UHID_CREATE2, .u.create2 = {.bus = BUS_USB, .rd_size = size}};
  strncpy((char *)event.u.create2.name, name, sizeof event.u.create2.name - 1);
  strncpy((char *)event.u.create2.uniq, serial, sizeof event.u.create2.uniq - 1);
  memcpy(event.u.create2.rd_data, descriptor, size);
  return write(device, &event, sizeof event);
}

static inline long uhid_send(int device, const void *report, unsigned char size) {
  struct uhid_event event = {.type = UHID_INPUT2, .u.input2.size = size};
  memcpy(event.u.input2.data, report, size);
  return write(device, &event, sizeof event);
}

// Returns the next event's type, or -1. For UHID_OUTPUT it fills `report`, of UHID_DATA_MAX bytes, and `size`.
static inline int uhid_receive(int device, void *report, int *size) {
  struct uhid_event event = {0};
  if (read(device, &event, sizeof event) < 0) return -1;
  if (event.type == UHID_OUTPUT) {
    memcpy(report, event.u.output.data, UHID_DATA_MAX);
    *size = event.u.output.size;
  }
  // A program that asks for a feature report waits five seconds unless it is refused.
  if (event.type == UHID_GET_REPORT || event.type == UHID_SET_REPORT) {
    struct uhid_event reply = {.type = event.type + 1, .u.set_report_reply = {event.u.get_report.id, EIO}};
    if (write(device, &reply, sizeof reply) < 0) return -1;
  }
  return event.type;
}
