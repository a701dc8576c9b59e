import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;

/** Turns a bundle of certificates into a store that Java reads. keytool would take one certificate a run. */
public class Trust {
    public static void main(String[] files) throws Exception {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        for (Certificate found : CertificateFactory.getInstance("X.509").generateCertificates(new FileInputStream(files[0]))) {
            store.setCertificateEntry("host-" + store.size(), found);
        }
        try (FileOutputStream out = new FileOutputStream(files[1])) {
            store.store(out, "public".toCharArray());
        }
    }
}
