import { serve } from '../../harnesses/app/node/serve.ts';
import { loadModule } from '../../tools/user-code/load-module.ts';

serve(loadModule);
