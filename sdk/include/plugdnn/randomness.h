/* The features of a problem that need random numbers, since ABI 1.1. `plugdnn/sdk/random.hpp` defines them.
 */
#ifndef PLUGDNN_RANDOMNESS_H
#define PLUGDNN_RANDOMNESS_H

enum {
    /* It comes before the post-ops. Its arguments are DNNL_ARG_ATTR_DROPOUT_PROBABILITY and _SEED, and
     * perhaps _OFFSET and the output _MASK. */
    plugdnn_feature_dropout = 1 << 12,
    /* Of DNNL_ARG_DST, or of the gradient of the source or the weights. It has DNNL_ARG_ATTR_ROUNDING_SEED.
     */
    plugdnn_feature_stochastic_rounding = 1 << 13
};

#endif
