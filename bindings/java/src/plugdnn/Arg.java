package plugdnn;

/** The numbers of the commonest arguments. {@link PrimitiveDesc#arguments} lists all that a primitive takes. */
public final class Arg {
    public static final int SRC = 1;
    public static final int SRC_1 = 2;
    public static final int DST = 17;
    public static final int WEIGHTS = 33;
    public static final int BIAS = 41;
    public static final int MEAN = 49;
    public static final int VARIANCE = 50;
    public static final int SCALE = 51;
    public static final int SHIFT = 52;
    public static final int WORKSPACE = 64;
    public static final int DIFF_SRC = 129;
    public static final int DIFF_DST = 145;
    public static final int DIFF_WEIGHTS = 161;
    public static final int DIFF_BIAS = 169;
    public static final int MULTIPLE_SRC = 1024;
    public static final int ATTR_SCALES = 4096;
    public static final int ATTR_ZERO_POINTS = 8192;

    private Arg() {}
}
