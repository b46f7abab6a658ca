package plugdnn;

/** In the order of {@code dnnl_data_type_t}. */
public enum DataType {
    UNDEF, F16, BF16, F32, S32, S8, U8, F64, BOOLEAN, F8_E5M2, F8_E4M3, S4, U4, E8M0, F4_E2M1, F4_E3M0, S64
}
