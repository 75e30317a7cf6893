/** The page is at PREFIX/_postern/NAME, whatever a proxy in front has made the prefix. */
export const gatewayUrl = new URL('..', location.href).href.replace(/\/$/, '');
