// The release of oneDNN whose interface these headers declare.
#pragma once

#define DNNL_VERSION_MAJOR 3
#define DNNL_VERSION_MINOR 13
#define DNNL_VERSION_PATCH 4
