#include <jose/jose.h>
#include <jose/openssl.h>
#include <openssl/pem.h>
