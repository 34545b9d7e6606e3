CREATE TABLE public.account (
    id text NOT NULL COLLATE pg_catalog."C",
    created bigint NOT NULL,
    locked bigint NOT NULL
);
CREATE TABLE public.anchor (
    name text NOT NULL COLLATE pg_catalog."C",
    box bytea NOT NULL
);
CREATE TABLE public.attempt (
    digest bytea NOT NULL,
    failures bigint NOT NULL,
    last bigint NOT NULL
);
CREATE TABLE public.audit (
    id bigint NOT NULL,
    "time" bigint NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    "user" text NOT NULL COLLATE pg_catalog."C",
    device text NOT NULL COLLATE pg_catalog."C",
    box bytea NOT NULL
);
CREATE TABLE public.biod_version (
    version bigint NOT NULL
);
CREATE TABLE public.challenge (
    nonce bytea NOT NULL,
    device text NOT NULL COLLATE pg_catalog."C",
    expires bigint NOT NULL
);
CREATE TABLE public.handle (
    digest bytea NOT NULL,
    account text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.outbox (
    name text NOT NULL COLLATE pg_catalog."C",
    due bigint NOT NULL,
    tries bigint NOT NULL
);
CREATE TABLE public.sealed (
    "user" text NOT NULL COLLATE pg_catalog."C",
    uid text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    box bytea NOT NULL
);
CREATE TABLE public.session (
    id text NOT NULL COLLATE pg_catalog."C",
    account text NOT NULL COLLATE pg_catalog."C",
    device text NOT NULL COLLATE pg_catalog."C",
    method text NOT NULL COLLATE pg_catalog."C",
    started bigint NOT NULL,
    used bigint NOT NULL,
    ended bigint NOT NULL,
    ending text NOT NULL COLLATE pg_catalog."C",
    access bytea NOT NULL,
    access_until bigint NOT NULL,
    previous bytea NOT NULL,
    previous_until bigint NOT NULL,
    family bytea NOT NULL,
    refresh bytea NOT NULL
);
CREATE TABLE public.ticket (
    name text NOT NULL COLLATE pg_catalog."C",
    expires bigint NOT NULL
);
INSERT INTO public.account VALUES ('133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', 1798772595688, 0);
INSERT INTO public.account VALUES ('85e04247-d49b-4eaa-b48d-f924e3831306', 1798772595831, 0);
INSERT INTO public.account VALUES ('94734746-82ca-4f02-bdbc-985f8bf3ee0f', 1798772595969, 1);
INSERT INTO public.anchor VALUES ('key check', '\xd9f482bd521578518d6264a46361eb4dbedabfd6bac8bc4ca7b9434792250249ed3244ec70dab696');
INSERT INTO public.anchor VALUES ('audit head', '\x128a4cd9b67f811e1af62919ccbfb86a2562208cd7ede1afbbfe16a94e172fe8d0b85e6890ed4de59a3838ad3b05bdc0516987acecd627a0f943c4aff2bc01ce');
INSERT INTO public.attempt VALUES ('\x9aca9e3c15666f7199df961a48d9d6c2f05ddc740c3faea9f99f589164bbf910', 1, 1798772595969);
INSERT INTO public.attempt VALUES ('\xf60dd35f892d5639d39d203172241e0c7bf3c57f95d92adda0b27c2150f97f52', 5, 1798772597352);
INSERT INTO public.attempt VALUES ('\x7799f19a473fa9c14ebfacc9ddd24c2e8b0998fc4e12f37885bd87c8ca29b490', 3, 1798772597930);
INSERT INTO public.audit VALUES (1, 1798772595713, 'account_created', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '', '\x0253b54f19ede992653056c54c58acd2a9427cef821ca2f8eb0424345080a451667fe5083df124e4dbf28182d70de2a1192210165d1f64fdf18cc0d2418107ee');
INSERT INTO public.audit VALUES (2, 1798772595716, 'link_requested', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '', '\x1a730fa8dccd81b84888193212307529cebe0c0a998f71fb42d3b829ef47388b3dc033e1081e94d163b5e660532c8758bcaea2e5a7f924adf9f521a0e183');
INSERT INTO public.audit VALUES (3, 1798772595716, 'login_succeeded', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '', '\x0fd04d3a8c0fadabf6844a3ad39cd3e8364b5a166214bbcc539faf2c01774242c4ada69f1ea9cff2babf6e57fb0d824c0514945d7fe0b84b6ef9d62577fd15475fb3cfff74c2f0a5b5ff0bfd832547858cedc46d40e924b24ea3467b566d6061ea3d2b46cd412f0b4a34b84b2351f93c1e11');
INSERT INTO public.audit VALUES (4, 1798772595735, 'email_verified', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '', '\x4d444514c6c0a8a016ba77657d05001eb88246092fe69444778ed243dad16fd5e9cc5548bc2fadecea8f368b347f94bbcf8a93a5b3b7');
INSERT INTO public.audit VALUES (5, 1798772595745, 'device_added', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '0b955dfb-fee1-4335-b02a-d74fb7eb8b17', '\xc3bf7e0eedc85949c628450dfd997a59c7e0760ffdc87ca0b447383c4ea5ec4cc33a3e8d0a04590a62f328f738abea425bcca6d6d1b6a221b95ae90a438ac0e12d590f385662e4f518c4');
INSERT INTO public.audit VALUES (6, 1798772595755, 'device_added', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '6c2a6bc3-7b66-4df3-aaaf-ff943f239b44', '\x204ce60fee6f2af96f6068fb2d115e01f1dabb33dd0f8169007f946bb6ff1a9247c87863bc3ea94cce6d717b47f37ec158ee274172d8b56efe3056456c61fd71c28746bda3b7f7aac029');
INSERT INTO public.audit VALUES (7, 1798772595762, 'device_revoked', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '6c2a6bc3-7b66-4df3-aaaf-ff943f239b44', '\xc8323937e26126471eaeda9455680f19ba9f7940faae4269fe090e34b29a212389ce9496c6ed0dbc08e50740d6b119af8a0711e7077fe5cd89ab4ec8cdf44014f901');
INSERT INTO public.audit VALUES (8, 1798772595774, 'login_succeeded', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '0b955dfb-fee1-4335-b02a-d74fb7eb8b17', '\xbfe490b4282218a8b5406b71fcf1fe951ec621f60c8f2ca414269ffdc4585c03fe2c53e81f53a805075e6268e4b796625334c19541a7cd236eb5de89ced76f2526c72fb14adf83f914bdaff6303d82de05559718106583a8ce2b586fece5d8b6cc9b63b3e3a1db4c6367db39');
INSERT INTO public.audit VALUES (9, 1798772595782, 'token_refreshed', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '0b955dfb-fee1-4335-b02a-d74fb7eb8b17', '\x29acc707c27f4905a713d979c810f5e8c9ca2b03a7aea699b748039cb22041396aa9a001cd19dde262ca327ea92335a23b2997e2a45f6fa8c7458bbfdee233ccb1ea313cca935658b266738934bff381ccfdd5ef4c98f0d615560d821d7aa789fb01c32a');
INSERT INTO public.audit VALUES (10, 1798772595792, 'login_succeeded', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '0b955dfb-fee1-4335-b02a-d74fb7eb8b17', '\x3028d9ba3f75d5247799f7119380f41b28a802649973a3195aeecf18b1925d432c15e41632e9aebeb89a9ed05dde14d26648a1543399d4e437f3be5e00c4eacc672b91f6cd91cdeba86c17926b5bfc8e3758da6cb2f1495c4c50ad10b805c9a25b5603267ec704473e4a7908');
INSERT INTO public.audit VALUES (11, 1798772595800, 'signed_out', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '0b955dfb-fee1-4335-b02a-d74fb7eb8b17', '\xe021d19b018a1b29ab55f524f3b7b0a73163b2e3843103fd15c3818b41274eefcacbcab8334b20bb293e4d8d9ecb2170387ecbef5fca4e37698d37362ce297ac50de1b0ae1125bbe4a69ad2e9d2ed7e884bfc30a5e15af4b71ed71d82fc45c6681f8f682');
INSERT INTO public.audit VALUES (12, 1798772595824, 'provider_linked', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '', '\x632f3cf7e6ed89dc67e11018a1451f9808626431d78bb9f88aa25bd7a980909014f8ac367b8f7143044b771089f1b7757b683f7fa7ad3fc44820a82958a8');
INSERT INTO public.audit VALUES (13, 1798772595825, 'login_succeeded', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '', '\x9c94b2a4aeb3568a8f0602f0700ce7f30c7b53b87e2aea3de5ef0e45d59c8fab39b2f9736ad8748bb91617b266187fc2897ef31bdc027fafdfb652e11758035f39b7208adf380dc973f3cfe98bdd5f331e81cd08439603aecae9a1871a728867653c230e93859153695f20e6');
INSERT INTO public.audit VALUES (14, 1798772595831, 'account_created', '85e04247-d49b-4eaa-b48d-f924e3831306', '', '\x6b8f347975b6920ce1b5efbfd37e11b9032f269501757467c28518817e705177c598760ae49aaf7b052f700334c47bdbac248e01490a6e8e98d6c78159');
INSERT INTO public.audit VALUES (15, 1798772595831, 'login_succeeded', '85e04247-d49b-4eaa-b48d-f924e3831306', '', '\xb8d92cef80f0ce670dce65bcd7cb1f79133b399de1f46ed1ed13979bb63ea7e7388cd521af0d578dbf7b0e21b7598b575d404952e1ac5f65fcb14601c2b5c10435e8fee4dc8000b5687485bb3c473354e0d0035bf89497c522a358c9f45129a86b569567a61bd416b582b6d663fa72bc19a0');
INSERT INTO public.audit VALUES (16, 1798772595970, 'account_created', '94734746-82ca-4f02-bdbc-985f8bf3ee0f', '', '\xbfd129e8868db3750eb2465fdd1a946420fff8f88883ea7a5ca9eff19a70a624de63ffea385ab2df46ef5bd161a61db82d1f327843cf435116f1186f871575bd');
INSERT INTO public.audit VALUES (17, 1798772595970, 'link_requested', '94734746-82ca-4f02-bdbc-985f8bf3ee0f', '', '\x5ca54ae7c4f6286b6c5d96de61461d464a612e107118d9ccc1e2abc369ecb3ed0d3897b7d736ff627ce2b39ae7300964de8281f267d396f51a45ab177d28');
INSERT INTO public.audit VALUES (18, 1798772595971, 'login_succeeded', '94734746-82ca-4f02-bdbc-985f8bf3ee0f', '', '\xb35709f31bad8bfb91b78f2e6cf85c297f0ace060f9a75f46fed95bca9050a54e9367f02f4313464e465381c158f8bde28a063a8a1be10af485a70c90d11c1caf9853d87226d1496248d7f29703280cb55a234ec8eef85f3cdc0b94473e37e334f053664ec0223a770c0b187f3f694160d44');
INSERT INTO public.audit VALUES (19, 1798772596067, 'account_locked', '94734746-82ca-4f02-bdbc-985f8bf3ee0f', '', '\xc67cfd9f109f1bf68f3f7ef25796f6b79d90d00fb3e122fed59059d7a0463af1a3ec5a5e82c50993257eca2b1ad0365c25c82ba02378e6');
INSERT INTO public.audit VALUES (20, 1798772596068, 'session_revoked', '94734746-82ca-4f02-bdbc-985f8bf3ee0f', '', '\xe8b1886e2fa3d0d9ca4cfd7dde0a8032e6283add4bf0d71546c287ad20b9026e36a5a7c54280f95d46b37dc9c96cd96a67c4e0ab8966fd3f9b18975d67e23d95a0eb1c0f5916f3795d366b88cd342b6f383c741c');
INSERT INTO public.audit VALUES (21, 1798772596345, 'account_not_found', '', '', '\xf5168b7f5208b481beffcfa6f2c01f52ecd917c60ff5172904c08770bfad4f0d85f30418e4416cb580c3042a64f42ca29f4edcc4b9d2b18217a004db3dd55d89d8c8ffd58e1c437f217929');
INSERT INTO public.audit VALUES (22, 1798772596601, 'account_not_found', '', '', '\xd1efdbe728aac71cb31e792475a830a5d781ed80e63287e962c4ac8fb07d8f215c7a7b7ecdfcb8679308e1a2aabb41799c002d760cacef6448f675e6f81a6a25aa128d71f50807952be5c9');
INSERT INTO public.audit VALUES (23, 1798772596898, 'account_not_found', '', '', '\xf12dd9ef3b976bd54a49e8e314867e8485bb62119217401f4123e0beda8670028cee38da4fb73bd817ec4033540be312d9e3a569ab441a7b54d0048c48663aec48e20567ba3f3ea77b1b87');
INSERT INTO public.audit VALUES (24, 1798772597325, 'account_not_found', '', '', '\x0a90e36e50f36129b3255baf8cc4ff05d65bdf6507bb3a8164414b91514cfe5d7e11200da595b61ba73bf7da39ea33f9c17a65bfba46cc681e69e0516bcbe9c2433296b492b3df35c777ac');
INSERT INTO public.audit VALUES (25, 1798772597668, 'account_not_found', '', '', '\x2463024a704a927452209e735c68e0883f982b636b8a57241c868d580fb5c243625c8ee75075683a229f280c86a5e886900684bbe152e3efcd9a7a2c8a2371c847a9955c081442151005e9');
INSERT INTO public.audit VALUES (26, 1798772597691, 'link_requested', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '', '\x61cf5d5f1cf4b352f1f21902b2c9eab62d7ecd14a972018c5aeaa8a6a6cb93e1d8ca608efc022b38454d6495e4881e2e9f355f7ee28fcdf84f7cb386');
INSERT INTO public.audit VALUES (27, 1798772597958, 'link_requested', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '', '\x3b01d740a766f3577e84f5f274a73fee7d48b48167a663a16a4e923de28728ad0dc1ad7f6d299079b46bda9f7f7114fe2cec20c1911420de2c0a9a3c10');
INSERT INTO public.biod_version VALUES (1);
INSERT INTO public.biod_version VALUES (2);
INSERT INTO public.handle VALUES ('\x402f773b2514215d7c774dfae3d695359de6bdfc86ad8e60cf038162e3c07a14', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3');
INSERT INTO public.handle VALUES ('\x423d2450e636c0c479232bef8a1bb9f2a6d909f4e9b08172fde467e6611cac84', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3');
INSERT INTO public.handle VALUES ('\xd86b51c928f4bcf346e6c30ec6bec82f01aa2aa07913e6d7ae0c40a53ec89248', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3');
INSERT INTO public.handle VALUES ('\xa1661f6906c421610fe2d3416fbf2a44068e32b1bf1aaf2d22a522a1a4663916', '94734746-82ca-4f02-bdbc-985f8bf3ee0f');
INSERT INTO public.outbox VALUES ('9ecd5471-97e0-4b8d-aaa1-7e8fc0912592', 1798772598966, 1);
INSERT INTO public.sealed VALUES ('server', '', 'index', 'key', '\x459ae198b03dbc54fe4263278d3c2cc0d7e38c986a7308deb0e3652c927a79286b14bac09eac8bc14ae193b418cf4c3fda208188247e4806f8f1950ae1a3e1a6df76e967d561da61');
INSERT INTO public.sealed VALUES ('server', '', 'ticket', '4YXTxi3K5ndFoEh6bxw2-36cMtRgWUO9FcOz50jPHWM', '\xa5a0e42cca120338feaf2363bc57d6e4b8ce103f8d56270199cedbae88c708ea87552f92439e90d829d9036ebdad44822cb96e9bbc6bce658c2e28253a9b0012e4cf6fb090e0266a518cd9efb16bf450180091cb5e76079f7f6be13c5ee9a0e0a9ea4aec7065d28b11b52550223610d99c6bbe960adc0a4c070657e4ed7768031a5510106cc836d8');
INSERT INTO public.sealed VALUES ('server', '', 'letter', '9ecd5471-97e0-4b8d-aaa1-7e8fc0912592', '\xa331cd04e308d6d6b475713e2b0c8655a11e77b38c93f2b33751b43f9e91fffbf4297d3c642a7411657684041f1ede59a626bc4e912d59de0469bdd4ba5e8b0c45c24c8c19c568efd15cbafc022324a1f590431280717eeab8e11ebc5cd76ec612ae92e5687c5ae70c17309786bbd069a66689abd94023455a595b5a2133833fd1dd280dda12d344aa7b1dc9fadc39aa80d2cc43f1110686ccb1fe1961ef8987f2c86f870319da103449e35d48ee0f60d17773d8671bcf13b701db20013bf72171a122048db732f0962cdb29d92290da29af2f7bed28092ed4d5b77cbc76781d4d5df5c58165c0a04fb0d13e8fb7406825e69e5e0376740da63ff967ee785121beab3149db9b4d324cdd89946e5c9d678feeba3f184ed1343e1fb93d8c607122deaeb09115a2dfe909');
INSERT INTO public.sealed VALUES ('133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '', 'account', 'user', '\xbeb0dd00d8e57a6300e6023910ededad1d27b0ecd696f4ce968aa976219a0828a0135315b270728c627e63cb1579ed66cbf919821ea7ff0c961688024d2234236561d9356c7c84b0b42edb2ac897ac477d548acbfd8bb2a03c4326d221a56f55340c4751786215bf1db19e5b1a1f3b660ea81d60dfef8cf45abdac8569cd05ee4441973a58f68ccd329707e3bae55cd89b5aaccb835cf4cfb35a84d22cd451d7fb1af52dff84ee6c0d3fc78c041037dbb22d860f101dcb8f8ed549ec4de5fdb33ae8eec31c055385766660b30ceff067e06ec27e09e8908c466199');
INSERT INTO public.sealed VALUES ('133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '', 'account', 'credentials', '\x74a04afad86fa59d7105a80aa6c6e1492278030764349884bc9e265ed702bce90220ead473bff934ef021394d9b8e0539493898b2a4df9e6353e0a56cfac4728128a584d93d5ff160bde594d5e2e7ffb84cecb5ae06ebd05be9365b17311269ce7a2528f601ba1969d9924411fbedbbb1a0664a5414da2088d18684cf9b4e5c810163df28fbe5667185cd682ca67f4df735f38de17b0478df7caa9009c9a540342619a0d19632865dd8339790d7eb79d207396da815a2408b751b6780099085f7bebd3495863e7e63e0edd48bc7c0dd83dbab7b5cbfaa4e5b77e4cfe45c5b7ff053e100fd2f4353755c249c9c903e3c3d5d17f71caf251f147be591b8ff6edcdfeb546d926bc4b19bf01002a2f6c6bb527047162c0c5b286954e352297e85837fa06bef1c543c2ed1b13e11d76b157e7864efdb3ecacf34895c459a84a2dd08f435064875cdab74bc648cfad7f87459b28a4928e4018021f49231c030f4423d5253708ef5288546ca22f22f2462ecddf621eab7654f1965313d19ff481f3fee37b37253257ac8ea3bc1ba2a550476f610a999fb2c8bfe81dec9e68aeeea36dfa14516e57d07affb1ffd761ff443619bbaa2b6b70490ffc3875d21633b1aa8d1c3e82b6');
INSERT INTO public.sealed VALUES ('85e04247-d49b-4eaa-b48d-f924e3831306', '', 'account', 'user', '\xa1347012970a0f68c14fd0782798068fee90ca14ba794a9f32b55861b7be9e796d2ac09bfce2c02a328252a77fe290de30016dd8bb242a7f692cd951685beac842a0c51cb0127a8d9cdc815f42ce8dd03b8bd36d6c2689cf451774d726bc050697c7c852975ad734a7cc5ac68448210475862f8cadcb4a86e9f105fe1211f20d0342eac360ac858a3e9abf691e59d38af66c9fc29c7202ba731a3a0206a1e45f0eb56c6ed067681371ce1aeb31153eabb172af2567');
INSERT INTO public.sealed VALUES ('85e04247-d49b-4eaa-b48d-f924e3831306', '', 'account', 'credentials', '\x4f7f3722ff5016993da30283f5b8c642dbb3a9856cdbd739c6bc8a5d7069dd28347ee7a9d68b379dc23b760a0b47df073796d645496d8063f9b164f1bc7fbbb24fd956fdc347a0b40dee2a6c9abbf3da');
INSERT INTO public.sealed VALUES ('94734746-82ca-4f02-bdbc-985f8bf3ee0f', '', 'account', 'user', '\xf9c9456c4878c7b8ac1694c1cb7e072dcbfab576e4e629e2c6a3c66784f20fd3c729faee3c5b05e1165a31ed029ba63cf4294434006e524c6e988871575a5dc997d7bc4eeef0733515dd3555a827759d35f6bf412c02d1d2cf552c526bd441aee41ca27bedd5c511755e0ff3e2da1050bd8ab327d84cd2f52e76a69c529a9ffe3b07575b97cb63915cdecdfff9619f3b391a88146eee75380df5e1295ceeb11ccc46d678cd778a237b2b6776cfb0ab75897220473731401080a9ae95cb991f1521ce94a0035e69a3478e20dc3c77cd6619148cafb9573a89');
INSERT INTO public.sealed VALUES ('94734746-82ca-4f02-bdbc-985f8bf3ee0f', '', 'account', 'credentials', '\x3276d125475d946294bdbc7e048e0e1217bcc07cacaadd2bf06211279a16a125be8a2863f538ba945da6a2d10e20a565e157b0f55e965678307112caa4d30ba5cf0780745adc58af87f5eac2615afd6970c034504dabc6930db68be0e308bfe540624a188aa32e5924191704923a02027f5e12a6dd2cccb5f5ae0cc49ec0cb8193a48a6c99544bafa7b0305545f3f4998b84f7ac58c1f80505447b4c7f06c0b0e63d951751ba17be995e76aad88e9ad6c88f1111fb05ceefa5f610e107033520f90a1bca');
INSERT INTO public.sealed VALUES ('server', '', 'ticket', 'x4UKlikbbgC67Qe0yRe8qSsrTBYg2FBn6nsNbVT3Jbc', '\xb5c07d41e18e7fd70680cf54e3cd594392d4abbe18849c8b65affb6bb92421dd52736c84706c1fc34625a6cbfc0fe5c4693a83789532ef0f7d007c53f20c8bb5a04515bb074f2649a1110981c18080009af8d0ca1808bcdf5fce0825914c6153b7fa47897ec292e592f259caa82fe5322e4ef1ea9e5c889eb74ea1bd0aa52b0fc63d5507d965c71d');
INSERT INTO public.sealed VALUES ('server', '', 'ticket', 'qEXPrAMpDXTcwNhLBY9BREIb8borHwIcJ8DLhq9miEU', '\xbbb5832a86e0c83a6d5d455d7f7691835ee126a9c00bf9384abbbb4546010e3c2db6bb652bce36bb20a1e472438211210abde34014e0b43193046854660e6c01c0766adf07b66bf87b8ed9a9dc9560095ca3baff4aff18014e48cd7a99f8cd697662063aea8b117b813a16feadcffb714c59b10abac9c4ed0ff657ae2371ad45abe4bb01ecf57aca');
INSERT INTO public.session VALUES ('503f6cf3-4833-46bc-b1ed-2f0e49759578', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '0b955dfb-fee1-4335-b02a-d74fb7eb8b17', 'finger', 1798772595773, 1798772595773, 0, '', '\x1c1e47f2bf38c2cf17766c8fbd6f4ae3d3cf40591ee1dd835f354a6ce7986c5a', 1798773495780, '\x2289c4ba6fa416aec7f290dae4db6c00ae724fdfa6e68ca69290fe8cbbb25705', 1798773495773, '\xb33f6aa16917efa73b92f1d71b2cee7d5436653a64f81577900349f3b1fc0f17', '\xbd6eefc48d726599d7151b1237a5c3eef8872e3db9f77eca72d3844a7a1ab207');
INSERT INTO public.session VALUES ('93d4545e-9831-419f-ab73-4e629560c268', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '0b955dfb-fee1-4335-b02a-d74fb7eb8b17', 'finger', 1798772595791, 1798772595791, 1798772595800, 'signedOut', '\x9cda766a51205ec968c81aaf59190cc35a70a9804e8f27f86b883ae8bbbbcd0f', 1798773495791, '\x', 0, '\xddfc9440b45249ba631ca3b4ce7510a6c966ba00ebb0f05cab2f659d436115c1', '\x01f2c223095005ba5535776b26a5c3225177cd1b54d0b7b1183fa14b4f521423');
INSERT INTO public.session VALUES ('899784c1-4213-4cf0-9afd-6b565962f5af', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '', 'google', 1798772595823, 1798772595823, 0, '', '\x2ab4642c7d4771e83e85588c3adbe8a9aa03782a0d3e71102315a7ea953b6b2b', 1801364595823, '\x', 0, '\x', '\x');
INSERT INTO public.session VALUES ('f3ed30ee-f0c9-40b2-bddb-c70b0c87cc5d', '85e04247-d49b-4eaa-b48d-f924e3831306', '', 'registration', 1798772595831, 1798772595831, 0, '', '\x3a4211ea339aba0929f22c66d2c5351c3dc8017175f54d31570fa57a7606d615', 1798773495831, '\x', 0, '\x13e66981bdac35e0f2645592aa63439aec34f961f8828086b2617f3b74f97c36', '\xec2f9665040558d6757021598d2a9b3582d70cf03cac8d5730f01cdb80849e75');
INSERT INTO public.session VALUES ('eeae2253-ba39-4d7f-baa2-15a0f81b87e5', '94734746-82ca-4f02-bdbc-985f8bf3ee0f', '', 'registration', 1798772595969, 1798772595969, 1798772596067, 'revoked', '\xf7f66a98aa52612d20485fde7c8d2dc5115bc784b3df3c4eb564bd4a2788529a', 1798773495969, '\x', 0, '\x1ce96e4ebc6fb359e84169974ffbe01e59cfb705fbe16698d56861719fb96e40', '\x936a9a461e5dc4b8def0cc43b54d73865d646f3296341757be4d1ccb67b5aef5');
INSERT INTO public.session VALUES ('c78a2404-4079-4f63-baa6-1cf2ec0054d8', '133f2b69-2aa4-44c4-ae3e-ffacd445bfe3', '', 'registration', 1798772595688, 1798772595759, 0, '', '\xecd75520c09aa6e13a8a1958ebd750b401073dbd6be0f2333a859b55fb8fd031', 1798773495688, '\x', 0, '\xee4ec2b100cb0b59520b101580f1042272cc706361d6b6feab59bc0ce9a8eb8f', '\xf9bb28bb8ea11e44cd8af0c956309a63d4e6a46f9be755a3ecab0a494169c63d');
INSERT INTO public.ticket VALUES ('x4UKlikbbgC67Qe0yRe8qSsrTBYg2FBn6nsNbVT3Jbc', 1798858995969);
INSERT INTO public.ticket VALUES ('qEXPrAMpDXTcwNhLBY9BREIb8borHwIcJ8DLhq9miEU', 1798773497683);
INSERT INTO public.ticket VALUES ('4YXTxi3K5ndFoEh6bxw2-36cMtRgWUO9FcOz50jPHWM', 1798776197930);
ALTER TABLE ONLY public.account
    ADD CONSTRAINT account_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.anchor
    ADD CONSTRAINT anchor_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.attempt
    ADD CONSTRAINT attempt_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.biod_version
    ADD CONSTRAINT biod_version_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.challenge
    ADD CONSTRAINT challenge_pkey PRIMARY KEY (nonce);
ALTER TABLE ONLY public.handle
    ADD CONSTRAINT handle_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.sealed
    ADD CONSTRAINT sealed_pkey PRIMARY KEY ("user", uid, kind, name);
ALTER TABLE ONLY public.session
    ADD CONSTRAINT session_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.ticket
    ADD CONSTRAINT ticket_pkey PRIMARY KEY (name);
CREATE INDEX attempt_by_age ON public.attempt USING btree (last);
CREATE INDEX audit_by_time ON public.audit USING btree ("time");
CREATE INDEX audit_by_user ON public.audit USING btree ("user", "time");
CREATE INDEX audit_forgotten ON public.audit USING btree ("user", "time") WHERE (type = 'user_forgotten'::text);
CREATE INDEX challenge_by_age ON public.challenge USING btree (expires);
CREATE INDEX handle_by_account ON public.handle USING btree (account);
CREATE INDEX outbox_by_turn ON public.outbox USING btree (due);
CREATE INDEX session_by_account ON public.session USING btree (account, ended);
CREATE INDEX session_by_age ON public.session USING btree (ended, used);
CREATE INDEX ticket_by_age ON public.ticket USING btree (expires);
