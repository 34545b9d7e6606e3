// Swift cannot make variadic calls.
#include <microhttpd.h>

static inline struct MHD_Daemon *mhd_start(unsigned flags, void *context, MHD_AccessHandlerCallback answer,
                                           MHD_NotifyConnectionCallback connected,
                                           MHD_RequestCompletedCallback completed,
                                           const struct MHD_OptionItem *options) {
  return MHD_start_daemon(flags, 0, 0, 0, answer, context, MHD_OPTION_NOTIFY_CONNECTION, connected, context,
                          MHD_OPTION_NOTIFY_COMPLETED, completed, context, MHD_OPTION_ARRAY, options,
                          MHD_OPTION_END);
}
static inline void *mhd_context(struct MHD_Connection *connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}
static inline size_t mhd_header_size(struct MHD_Connection *connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size;
}
static inline int mhd_socket(struct MHD_Connection *connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}
