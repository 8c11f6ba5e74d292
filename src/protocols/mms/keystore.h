#pragma once

#include <filesystem>
#include <string>

#include "transport/listening.h"

// The two ways, besides PEM files, in which Multi Model Server comes by its certificate.
namespace inferry::protocols::mms {

// A PKCS #12 file.
transport::TlsOptions read_keystore(const std::filesystem::path& file, const std::string& password);

// For localhost.
transport::TlsOptions make_self_signed();

}  // namespace inferry::protocols::mms
