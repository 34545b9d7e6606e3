#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/param_build.h>

// A macro that Swift cannot read.
static const int crypto_key_pair = EVP_PKEY_KEYPAIR;
