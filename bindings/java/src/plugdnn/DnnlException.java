package plugdnn;

/** A call that the library refused. The message gives the status's name and the cause. */
public final class DnnlException extends RuntimeException {
    public static final int OUT_OF_MEMORY = 1;
    public static final int INVALID_ARGUMENTS = 2;
    public static final int UNIMPLEMENTED = 3;
    public static final int RUNTIME_ERROR = 5;

    private static final long serialVersionUID = 1;

    private final int status;

    DnnlException(int status, String message) {
        super(message);
        this.status = status;
    }

    public int status() {
        return status;
    }
}
